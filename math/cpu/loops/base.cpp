#include "math/kernels/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/base.cpp"
#define PADDLE_FAMILY base
#define PADDLE_FAMILY_KERNELS PADDLE_BASE_KERNELS
#include "math/cpu/loops/family_loops-inl.h"
