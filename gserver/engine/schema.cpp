#include "gserver/engine/schema.h"

#include <algorithm>
#include <utility>

namespace gserver {

Schema::Schema(int64_t batchSize) {
  // The square root makes the two stages of a sum equally long.
  while (int64_t{runLength_} * runLength_ < batchSize) runLength_ *= 2;
  addSteadyExtent();  // Extent::kSamples
}

Extent Schema::addExtent(bool isSteady, int64_t leastCapacity) {
  const auto extent = static_cast<Extent>(extents_.size());
  extents_.push_back({extent, isSteady, leastCapacity});
  return extent;
}

Table Schema::add(TableSpec spec) {
  tables_.push_back(spec);
  return static_cast<Table>(tables_.size() - 1);
}

Result Schema::add(ResultSpec spec) {
  results_.push_back(spec);
  return static_cast<Result>(results_.size() - 1);
}

void Schema::requireSame(Extent a, Extent b, std::string complaint) {
  const auto [first, second] = std::minmax({representative(a), representative(b)});
  if (first == second) return;
  extents_[indexOf(second)].sameAs = first;
  rowMatches_.push_back({a, b, std::move(complaint)});
}

Extent Schema::representative(Extent extent) const {
  while (extents_[indexOf(extent)].sameAs != extent) extent = extents_[indexOf(extent)].sameAs;
  return extent;
}

}  // namespace gserver
