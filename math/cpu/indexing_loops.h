#pragma once

#include "math/cpu/kernel_loops.h"

namespace math {

// A faster loop for a gather or a sparse product of kernels/indexing.inc, or else null.
KernelLoop indexingLoop(const BoundCall& call);

}  // namespace math
