#pragma once

#include "math/kernels/recurrent/table.h"

#define PADDLE_FAMILY_SOURCE "math/kernels/recurrent/all.inc"
#define PADDLE_FAMILY_KERNELS PADDLE_RECURRENT_KERNELS
#include "math/kernels/family_handles-inl.h"
