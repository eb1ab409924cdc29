#include "gserver/engine/schema.h"

#include <algorithm>
#include <utility>

#include "math/error.h"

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
  if (outer_ != nullptr) {
    spec.rows = overAllSteps(spec.rows);
    spec.startsIn = overAllSteps(spec.startsIn);
    return outer_->add(spec);
  }
  results_.push_back(spec);
  return static_cast<Result>(results_.size() - 1);
}

BatchState Schema::addState(Extent rows, int64_t columns) {
  states_.push_back({rows, columns});
  return static_cast<BatchState>(states_.size() - 1);
}

Extent Schema::addDeviceExtent() {
  const Extent extent = addExtent();
  extents_.back().isOnDevice = true;
  return extent;
}

bool Schema::isOnDevice(Extent extent) const {
  return extent != Extent::kNone && extents_[indexOf(representative(extent))].isOnDevice;
}

bool Schema::isOnDevice(Table table) const {
  return table != Table::kNone && tables_[indexOf(table)].isOnDevice;
}

LoopId Schema::addLoop(Schema& body) {
  body.outer_ = this;
  loops_.push_back({&body, addExtent()});
  return static_cast<LoopId>(loops_.size() - 1);
}

Extent Schema::overAllSteps(Extent extent) {
  if (extent == Extent::kNone) return extent;
  Extent& total = extents_[indexOf(extent)].total;
  if (total == Extent::kNone) total = outer_->addExtent();
  return total;
}

Table Schema::overAllSteps(Table table) {
  if (table == Table::kNone) return table;
  TableSpec& spec = tables_[indexOf(table)];
  if (spec.isOnDevice) {
    throw math::Error("sequences whose lengths a layer computes cannot leave a recurrent group");
  }
  if (spec.joined == Table::kNone) {
    spec.joined =
        outer_->add({overAllSteps(spec.rows), spec.columns, spec.extraRows, spec.zeroPadded});
  }
  return spec.joined;
}

void Schema::close() {
  for (size_t i = 0; i < extents_.size(); ++i) {
    const auto extent = static_cast<Extent>(i);
    // With a single row, the recorder could not tell row-wise work from any other. A layer's own
    // steady extent must keep its exact capacity, though.
    const bool isExact = extents_[i].isSteady && extent != Extent::kSamples;
    extents_[i].most = outer_->addExtent(
        extents_[i].isSteady, std::max<int64_t>(isExact ? 1 : 2, extents_[i].leastCapacity));
    const Extent total = overAllSteps(extent);
    outer_->requireSame(overAllSteps(representative(extent)), total, "steps must agree in rows");
  }
  for (size_t i = 0; i < tables_.size(); ++i) {
    if (!tables_[i].isOnDevice) overAllSteps(static_cast<Table>(i));
  }
}

void Schema::requireSame(Extent a, Extent b, std::string complaint) {
  const auto [first, second] = std::minmax({representative(a), representative(b)});
  if (first == second) return;
  if (isOnDevice(first) != isOnDevice(second)) {
    throw math::Error("{}, but a layer computes the number of just one of them", complaint);
  }
  extents_[indexOf(second)].sameAs = first;
  rowMatches_.push_back({a, b, std::move(complaint)});
}

Extent Schema::representative(Extent extent) const {
  while (extents_[indexOf(extent)].sameAs != extent) extent = extents_[indexOf(extent)].sameAs;
  return extent;
}

}  // namespace gserver
