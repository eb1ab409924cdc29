#pragma once

#include "math/cpu/kernel_loops.h"

namespace math {

// A faster loop for this call if it only transposes, or else null.
KernelLoop transposingLoop(const BoundCall& call);

}  // namespace math
