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

// For a faster loop that takes only whole rows. A tile of some columns is rare: it comes of fewer
// rows than threads.
template <KernelLoop kFaster>
void onWholeRows(const BoundCall& call, const KernelTile& tile) {
  const bool isWhole = tile.endColumn - tile.firstColumn == call.columns;
  (isWhole ? kFaster : kernelLoop(call.kernel, /*scalar=*/false))(call, tile);
}

}  // namespace math
