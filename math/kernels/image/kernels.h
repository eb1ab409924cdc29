#pragma once

#include "math/kernels/image/table.h"

#define PADDLE_FAMILY_SOURCE "math/kernels/image/all.inc"
#define PADDLE_FAMILY_KERNELS PADDLE_IMAGE_KERNELS
#include "math/kernels/family_handles-inl.h"
