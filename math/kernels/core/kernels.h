#pragma once

#include "math/kernels/core/table.h"

#define PADDLE_FAMILY_SOURCE "math/kernels/core/all.inc"
#define PADDLE_FAMILY_KERNELS PADDLE_CORE_KERNELS
#include "math/kernels/family_handles-inl.h"
