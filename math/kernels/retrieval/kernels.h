#pragma once

#include "math/kernels/retrieval/table.h"

#define PADDLE_FAMILY_SOURCE "math/kernels/retrieval/all.inc"
#define PADDLE_FAMILY_KERNELS PADDLE_RETRIEVAL_KERNELS
#include "math/kernels/family_handles-inl.h"
