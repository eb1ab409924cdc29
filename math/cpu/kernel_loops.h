#pragma once

#include "math/kernels/bound_call.h"

namespace math {

// A rectangle of a launch.
struct KernelTile {
  int firstRow;
  int endRow;
  int firstColumn;
  int endColumn;
  int liveRows;  // of the whole launch
};

using KernelLoop = void (*)(const BoundCall&, const KernelTile&);

// The kernel's loop for this CPU's widest vectors, or its scalar loop.
KernelLoop kernelLoop(KernelId kernel, bool scalar);

}  // namespace math
