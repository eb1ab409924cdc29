#include "math/kernels/sequence/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/sequence.cpp"
#define PADDLE_FAMILY sequence
#define PADDLE_FAMILY_KERNELS PADDLE_SEQUENCE_KERNELS
#define PADDLE_FAMILY_SOURCE "math/kernels/sequence/all.inc"
#include "math/cpu/loops/family_loops-inl.h"
