#pragma once

#include <memory>
#include <span>
#include <vector>

#include "math/device.h"
#include "math/thread_pool.h"

namespace math {

struct Match {
  int32_t candidate;
  float score;

  bool operator==(const Match&) const = default;
};

// Of equal scores, the lower candidate comes first.
inline bool isBetter(const Match& a, const Match& b) {
  return a.score > b.score || (a.score == b.score && a.candidate < b.candidate);
}

// Vectors among which queries find their largest dot products, on any device.
class Catalogue {
 public:
  using Lists = std::vector<std::vector<Match>>;
  using Barred = std::span<const std::vector<int32_t>>;

  // With room for `count` candidates of `width`.
  static std::unique_ptr<Catalogue> on(Device& device, size_t count, size_t width);
  virtual ~Catalogue() = default;

  // Copies in the candidates from number `first` on. Threads may set different ones at once, and
  // all are set before the first search.
  virtual void set(size_t first, std::span<const float> candidates) = 0;

  // How many queries a search by so many threads should have.
  virtual size_t blockRows(size_t threads) const = 0;
  // Each query's k best, best first, without its `barred` candidates, which ascend. On the CPU,
  // threads with pools of their own may search at once.
  virtual Lists search(std::span<const float> queries, Barred barred, int k, ThreadPool& pool) = 0;
};

}  // namespace math
