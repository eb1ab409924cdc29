#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_CORE_KERNELS(X)
// clang-format on
