#include "math/kernels/host_atomics.h"
#include "math/kernels/totals/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/totals.cpp"
#define PADDLE_FAMILY totals
#define PADDLE_FAMILY_KERNELS PADDLE_TOTALS_KERNELS
#define PADDLE_FAMILY_SOURCE "math/kernels/totals/all.inc"
#include "math/cpu/loops/family_loops-inl.h"
