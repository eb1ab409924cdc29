#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_TOTALS_KERNELS(X) \
  X(largestInRows, kRows)        \
  X(claimIds, kEntries)          \
  X(takeCount, kElements)        \
  X(addFixedPoint, kEntries)     \
  X(collectTotals, kEntries)
// clang-format on
