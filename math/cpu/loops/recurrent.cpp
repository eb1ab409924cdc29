#include "math/kernels/recurrent/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/recurrent.cpp"
#define PADDLE_FAMILY recurrent
#define PADDLE_FAMILY_KERNELS PADDLE_RECURRENT_KERNELS
#define PADDLE_FAMILY_SOURCE "math/kernels/recurrent/all.inc"
#include "math/cpu/loops/family_loops-inl.h"
