#pragma once

#include "math/kernels/evaluators/table.h"

#define PADDLE_FAMILY_SOURCE "math/kernels/evaluators/all.inc"
#define PADDLE_FAMILY_KERNELS PADDLE_EVALUATORS_KERNELS
#include "math/kernels/family_handles-inl.h"
