#include "math/kernels/image/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/image.cpp"
#define PADDLE_FAMILY image
#define PADDLE_FAMILY_KERNELS PADDLE_IMAGE_KERNELS
#define PADDLE_FAMILY_SOURCE "math/kernels/image/all.inc"
#include "math/cpu/loops/family_loops-inl.h"
