#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_SEQUENCE_KERNELS(X) \
  X(findSpans, kElements) \
  X(spanSumForward, kElements) \
  X(spanSumBackward, kElements) \
  X(spanEndForward, kElements) \
  X(spanEndBackward, kElements) \
  X(rowsOfSteps, kElements) \
  X(spanSoftmaxForward, kEntries) \
  X(spanSoftmaxBackward, kEntries) \
  X(bestSteps, kElements) \
  X(markId, kElements) \
  X(convolveSteps, kElements) \
  X(correlateSteps, kElements) \
  X(windowPaddingGradient, kElements) \
  X(carriedOrPadding, kElements) \
  X(latestRows, kElements) \
  X(cutWindows, kElements) \
  X(addStarts, kElements) \
  X(rescaleStarts, kElements) \
  X(lookUpStarts, kElements) \
  X(countPieces, kElements) \
  X(placePieces, kElements) \
  X(placeStretches, kElements) \
  X(piecesForward, kElements) \
  X(piecesBackward, kElements) \
  X(joinedSpansForward, kElements) \
  X(joinedSpansBackward, kElements) \
  X(regroupParts, kElements) \
  X(crfLinks, kEntries) \
  X(crfForward, kRows) \
  X(crfBackward, kRows) \
  X(crfLinkGradient, kElements) \
  X(crfBestPath, kRows) \
  X(markDifferentIds, kElements) \
  X(ctcBlocks, kElements) \
  X(ctcForward, kRows) \
  X(ctcBackward, kRows) \
  X(ctcGradient, kElements)
// clang-format on
