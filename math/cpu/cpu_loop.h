#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "math/cpu/cpu_waves.h"
#include "math/cpu/packed_product.h"
#include "math/loop.h"

namespace math {

// Packs a loop's weights once and runs its steps. If the rows are independent, each thread takes
// its own through all steps, with no barrier.
class CpuLoop {
 public:
  CpuLoop(Loop loop, ThreadPool& pool);

  void run(const Addresses& outer) const;

 private:
  // Null unless the chain is a product whose weight can be packed.
  std::unique_ptr<PackedProduct> makePacked(const Chain& chain);
  Addresses atStep(const Addresses& outer, int64_t step) const;
  // Where a share's rows begin, so that all shares have equally many rows over all steps.
  int64_t firstRowOf(const Addresses& outer, int share) const;
  void runOwnRows(const Addresses& outer, int share) const;

  Loop loop_;
  ThreadPool& pool_;
  std::vector<PackedProduct*> packed_;
  // One of these two holds the body.
  std::vector<std::unique_ptr<RowTask>> rowTasks_;
  std::optional<CpuWaves> waves_;
};

}  // namespace math
