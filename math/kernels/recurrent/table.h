#pragma once

#include "math/kernels/kernel_id.h"

// clang-format off
#define PADDLE_RECURRENT_KERNELS(X)      \
  X(copyRows, kElements)                 \
  X(leaveRows, kElements)                \
  X(pickRows, kElements)                 \
  X(chooseRows, kElements)               \
  X(placeRows, kElements)                \
  X(placeRowsAgain, kElements)           \
  X(loadStep, kElements)                 \
  X(storeStep, kElements)                \
  PADDLE_TWO_WAY(X, lstm, kElements)     \
  PADDLE_TWO_WAY(X, gruGates, kElements) \
  PADDLE_TWO_WAY(X, gruBlend, kElements) \
  X(advanceBeams, kElements)             \
  X(finishSearchStep, kElements)         \
  X(traceResults, kElements)             \
  X(findPathRows, kElements)             \
  X(listResults, kElements)              \
  X(listMarkedRows, kElements)
// clang-format on
