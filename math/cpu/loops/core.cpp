#include "math/kernels/core/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/core.cpp"
#define PADDLE_FAMILY core
#define PADDLE_FAMILY_KERNELS PADDLE_CORE_KERNELS
#define PADDLE_FAMILY_SOURCE "math/kernels/core/all.inc"
#include "math/cpu/loops/family_loops-inl.h"
