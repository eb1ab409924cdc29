#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_IMAGE_KERNELS(X)                   \
  X(sumChannelRuns, kRows)                        \
  X(totalChannelProducts, kElements)              \
  PADDLE_TWO_WAY(X, responseNorm, kElements)      \
  PADDLE_TWO_WAY(X, crossChannelNorm, kElements)  \
  X(batchNormMeasure, kElements)                  \
  X(batchNormFactors, kElements)                  \
  X(batchNormGradients, kElements)                \
  PADDLE_TWO_WAY(X, batchNorm, kElements)         \
  X(maxOfWindows, kElements)                      \
  X(maxDownWindows, kElements)                    \
  X(maxAcrossWindows, kElements)                  \
  X(maxOfWindowsBackward, kElements)              \
  X(unfoldPatches, kElements)                     \
  X(foldPatches, kElements)                       \
  X(ownFiltersForward, kElements)                 \
  X(ownFiltersImageGradient, kElements)           \
  X(ownFiltersWeightGradient, kElements)          \
  X(channelsLast, kElements)                      \
  X(channelsFirst, kElements)                     \
  X(shiftImage, kElements)                        \
  X(scaleBox, kElements)                          \
  PADDLE_TWO_WAY(X, maxout, kElements)            \
  X(resampleDown, kElements)                      \
  X(resampleAcross, kElements)
// clang-format on
