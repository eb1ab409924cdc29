#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_RECOMMENDER_KERNELS(X)          \
  X(productPlus, kElements)                    \
  X(sumEntriesByField, kElements)              \
  X(fieldsToRows, kElements)                   \
  X(entryPairsForward, kRows)                  \
  X(entryPairsBackward, kElements)             \
  X(fieldPairsForward, kRows)                  \
  X(fieldPairsBackward, kElements)             \
  X(transposeFields, kEntries)                 \
  PADDLE_TWO_WAY(X, fieldDots, kElements)      \
  X(wideFieldDotsForward, kRows)                \
  X(dotWithOwnSpan, kRows)                     \
  PADDLE_TWO_WAY(X, logisticCost, kElements)   \
  X(inBatchOffsets, kElements)                 \
  X(candidateSoftmax, kRows)                   \
  X(ftrlStep, kElements)                       \
  X(rowwiseAdagradStep, kRows)                 \
  X(rowwiseShrink, kElements)
// clang-format on
