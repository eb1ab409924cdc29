#pragma once

#include "math/kernels/recommender/table.h"

#define PADDLE_FAMILY_SOURCE "math/kernels/recommender/all.inc"
#define PADDLE_FAMILY_KERNELS PADDLE_RECOMMENDER_KERNELS
#include "math/kernels/family_handles-inl.h"
