#include "math/kernels/recommender/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/recommender.cpp"
#define PADDLE_FAMILY recommender
#define PADDLE_FAMILY_KERNELS PADDLE_RECOMMENDER_KERNELS
#define PADDLE_FAMILY_SOURCE "math/kernels/recommender/all.inc"
#include "math/cpu/loops/family_loops-inl.h"
