#include "math/kernels/evaluators/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/evaluators.cpp"
#define PADDLE_FAMILY evaluators
#define PADDLE_FAMILY_KERNELS PADDLE_EVALUATORS_KERNELS
#define PADDLE_FAMILY_SOURCE "math/kernels/evaluators/all.inc"
#include "math/cpu/loops/family_loops-inl.h"
