#pragma once

#include <memory>
#include <span>
#include <vector>

#include "math/best_matches.h"
#include "math/thread_pool.h"

namespace math {

// Vectors among which queries find their largest dot products, on any device.
class Catalogue {
 public:
  using Lists = std::vector<std::vector<Match>>;
  using Barred = std::span<const std::vector<int32_t>>;

  // `candidates` are rows of `width`.
  static std::unique_ptr<Catalogue> on(Device& device, std::vector<float> candidates,
                                       int64_t width);
  virtual ~Catalogue() = default;

  // How many queries a search by so many threads should have.
  virtual size_t blockRows(size_t threads) const = 0;
  // Each query's k best, best first, without its `barred` candidates, which ascend. On the CPU,
  // threads with pools of their own may search at once.
  virtual Lists search(std::span<const float> queries, Barred barred, int k, ThreadPool& pool) = 0;
};

}  // namespace math
