#pragma once

#include <cstdint>

#include "math/cpu/kernel_loops.h"

namespace math {

// The operands of UPDATE_PARAMETERS in kernels/optimizers.inc.
// clang-format off
enum StepOperand : uint8_t {
  kValue, kVelocity, kFirst, kSecond, kScale, kGradient, kStarts, kIndices, kWeights, kRowIds, kMask,
  kElapsed, kClock
};
// clang-format on

// As kernelLoop, but the loop may rely on which of this call's operands are absent.
KernelLoop loopForCall(const BoundCall& call, bool scalar);

}  // namespace math
