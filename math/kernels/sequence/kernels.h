#pragma once

#include "math/kernels/sequence/table.h"

#define PADDLE_FAMILY_SOURCE "math/kernels/sequence/all.inc"
#define PADDLE_FAMILY_KERNELS PADDLE_SEQUENCE_KERNELS
#include "math/kernels/family_handles-inl.h"
