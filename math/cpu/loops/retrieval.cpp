#include "math/kernels/retrieval/table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/loops/retrieval.cpp"
#define PADDLE_FAMILY retrieval
#define PADDLE_FAMILY_KERNELS PADDLE_RETRIEVAL_KERNELS
#define PADDLE_FAMILY_SOURCE "math/kernels/retrieval/all.inc"
#include "math/cpu/loops/family_loops-inl.h"
