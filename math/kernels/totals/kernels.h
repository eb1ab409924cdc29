#pragma once

#include "math/kernels/host_atomics.h"
#include "math/kernels/totals/table.h"

#define PADDLE_FAMILY_SOURCE "math/kernels/totals/all.inc"
#define PADDLE_FAMILY_KERNELS PADDLE_TOTALS_KERNELS
#include "math/kernels/family_handles-inl.h"
