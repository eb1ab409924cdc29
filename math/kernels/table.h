#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
// X(name, shape) for every kernel of all.inc.
#define PADDLE_BASE_KERNELS(X)                 \
  X(fill, kElements)                           \
  X(scaleShift, kElements)                     \
  X(scaleRows, kElements)                      \
  X(clipInPlace, kElements)                    \
  X(dropOut, kElements)                        \
  X(keepResult, kElements)                     \
  PADDLE_TWO_WAY(X, linear, kElements)         \
  PADDLE_TWO_WAY(X, sigmoid, kElements)        \
  PADDLE_TWO_WAY(X, tanh, kElements)           \
  PADDLE_TWO_WAY(X, stanh, kElements)          \
  PADDLE_TWO_WAY(X, softsign, kElements)       \
  PADDLE_TWO_WAY(X, relu, kElements)           \
  PADDLE_TWO_WAY(X, brelu, kElements)          \
  PADDLE_TWO_WAY(X, softrelu, kElements)       \
  PADDLE_TWO_WAY(X, abs, kElements)            \
  PADDLE_TWO_WAY(X, square, kElements)         \
  PADDLE_TWO_WAY(X, exponential, kElements)    \
  PADDLE_TWO_WAY(X, log, kElements)            \
  PADDLE_TWO_WAY(X, sqrt, kElements)           \
  PADDLE_TWO_WAY(X, reciprocal, kElements)     \
  PADDLE_TWO_WAY(X, softmax, kRows)            \
  X(dotRows, kRows)                            \
  X(sumColumns, kRows)                         \
  X(sumRowBlocks, kElements)                   \
  X(cosineForward, kRows)                      \
  X(cosineBackward, kElements)                 \
  X(argMax, kRows)                             \
  X(squareErrorForward, kRows)                 \
  X(squareErrorBackward, kElements)            \
  X(binaryCrossEntropyForward, kRows)          \
  X(binaryCrossEntropyBackward, kElements)     \
  PADDLE_TWO_WAY(X, crossEntropy, kElements)   \
  X(missesTopK, kRows)                         \
  X(countMismatches, kRows)                    \
  X(gatherRows, kElements)                     \
  X(sumEntries, kElements)                     \
  X(scatterSums, kElements)                    \
  X(dotEntries, kEntries)                      \
  X(spreadEntries, kElements)                  \
  X(idsToValues, kElements)                    \
  X(maxOfSpans, kElements)                     \
  X(maxOfSpansBackward, kElements)             \
  PADDLE_TWO_WAY(X, windows, kElements)        \
  X(countElapsed, kElements)                   \
  X(momentumStep, kElements)                   \
  X(sparseMomentumStep, kElements)             \
  X(adagradStep, kElements)                    \
  X(decayedAdagradStep, kElements)             \
  X(rmspropStep, kElements)                    \
  X(adadeltaStep, kElements)                   \
  X(adamStep, kElements)                       \
  X(adamaxStep, kElements)                     \
  X(shrink, kElements)                         \
  X(creditAverage, kElements)
// clang-format on
