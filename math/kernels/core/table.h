#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_CORE_KERNELS(X)     \
  X(multiplyElements, kElements)   \
  X(blendRows, kElements)          \
  X(clipForward, kElements)        \
  X(clipBackward, kElements)       \
  X(scaleWhereNegative, kElements) \
  X(standardize, kElements)        \
  X(copyIfChosen, kElements)       \
  X(powerForward, kElements)       \
  X(powerBackward, kElements)      \
  X(distanceBackward, kElements)   \
  X(sumProductRuns, kElements)     \
  X(repeatElements, kElements)     \
  X(sumRepeats, kElements)         \
  X(tileRow, kElements)            \
  X(reshapeRows, kElements)        \
  X(turnPlanes, kElements)         \
  X(packTiles, kElements)          \
  X(transposeTiles, kElements)     \
  X(spanToRow, kElements)          \
  X(rowToSpan, kElements)          \
  X(addRowsById, kElements)        \
  X(outerProduct, kElements)       \
  X(dotBlocks, kRows)              \
  X(combineBlocks, kElements)      \
  X(cosinesForward, kRows)         \
  X(cosinesBackward, kElements)    \
  X(dotPairs, kRows)               \
  X(sumEntriesByPanel, kElements)  \
  X(dotDifference, kRows)          \
  X(distanceForward, kRows)        \
  X(exponentBackward, kRows)       \
  X(normalizeForward, kRows)       \
  X(normalizeBackward, kElements)  \
  X(countOutside, kRows)           \
  X(bestColumns, kRows)            \
  X(sampleColumn, kRows)           \
  X(huberForward, kRows)           \
  X(huberBackward, kElements)      \
  X(softBinaryForward, kRows)      \
  X(softBinaryBackward, kElements) \
  X(selfNormPenalty, kRows)        \
  X(spreadColumn, kElements)       \
  X(huberMargin, kElements)        \
  X(pairCost, kElements)           \
  X(countOrderedPairs, kElements)  \
  X(logisticSpans, kRows)          \
  X(contrastSpans, kRows)          \
  X(rankItems, kRows)              \
  X(listQuality, kRows)            \
  X(sumLambdas, kRows)
// clang-format on
