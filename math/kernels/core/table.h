#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_CORE_KERNELS(X)   \
  X(multiplyElements, kElements) \
  X(repeatElements, kElements)   \
  X(sumRepeats, kElements)       \
  X(sumProductRuns, kElements)
// clang-format on
