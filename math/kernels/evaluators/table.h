#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_EVALUATORS_KERNELS(X) \
  X(logLossTerms, kElements) \
  X(squareErrorTerms, kElements) \
  X(absoluteErrorTerms, kElements) \
  X(predictedTerms, kElements) \
  X(observedTerms, kElements) \
  X(lowestPastWidth, kElements)
// clang-format on
