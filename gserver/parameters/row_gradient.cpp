#include "gserver/parameters/row_gradient.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "gserver/engine/row_groups.h"
#include "math/kernels/recurrent/kernels.h"

namespace gserver {

void TouchedRows::addTo(math::Recorder& recorder, const View& to, const View& places) const {
  const View domain = rowIds.columnRange(0, to.columns);
  if (!sums.starts) {
    return recorder.launch(kernels::placeRows, domain, math::addTo(to), source, places);
  }
  recorder.launch(kernels::scatterSums, domain, math::addTo(to), source, sums.starts, sums.indices,
                  sums.values, places);
}

RowUse::RowUse(Schema& schema, const RowGradient& gradient, const HostEntries& entries)
    : gradient_(gradient),
      entries_(entries),
      groups_(schema.addExtent()),
      groupIds_(schema.addColumn(groups_)),
      byId_{entries.count, schema.addColumn(entries.count), schema.addStarts(groups_),
            entries.weights == Table::kNone ? Table::kNone : schema.addColumn(entries.count)},
      placeInUnion_(schema.addColumn(groups_)) {
  if (gradient.isOnGpu_) declareRuns(schema, schema.runLength());
}

HostEntries RowUse::keepRuns(Schema& schema) {
  constexpr int kLongerThanAnyGroup = 1 << 30;
  if (runs_ == Extent::kNone) declareRuns(schema, kLongerThanAnyGroup);
  runIds_ = schema.addColumn(runs_);
  return {runs_, runIds_};
}

void RowUse::declareRuns(Schema& schema, int length) {
  runLength_ = length;
  stages_ = schema.addSteadyExtent();
  runs_ = schema.addExtent();
  runStarts_ = schema.addStarts(runs_);
  firstRuns_ = schema.addStarts(groups_);
}

void RowUse::group(BatchPlan& plan, bool allowsAnyOrder) const {
  std::vector<int32_t> noWeights;
  groupById({plan.read(entries_.ids), plan.read(entries_.starts),
             plan.read<float>(entries_.weights), gradient_.table().rows, allowsAnyOrder},
            {plan.table(groupIds_), plan.table(byId_.starts), plan.table(byId_.ids),
             byId_.weights == Table::kNone ? noWeights : plan.table(byId_.weights)});
  plan.setCount(groups_, std::ssize(plan.table(groupIds_)));
  if (runs_ == Extent::kNone) return;
  cutIntoRuns(plan.table(byId_.starts), runLength_, plan.table(runStarts_), plan.table(firstRuns_));
  plan.setCount(runs_, std::ssize(plan.table(runStarts_)) - 1);
  plan.setCount(stages_, plan.count(runs_) > plan.count(groups_) ? 2 : 1);
  if (runIds_ == Table::kNone) return;
  std::vector<int32_t>& runIds = plan.table(runIds_);
  const std::vector<int32_t>& groupIds = plan.table(groupIds_);
  if (plan.count(stages_) == 1) {
    runIds = groupIds;
    return;
  }
  invertStarts(plan.table(firstRuns_), runIds);
  for (int32_t& id : runIds) id = groupIds[id];
}

void RowUse::backward(Step& step, const View& dy, const View& computedWeights) {
  const bool isGrouped = !gradient_.isLeftToDevice(step);
  math::SparseView entries = step.sparse(isGrouped ? byId_ : entries_);
  if (computedWeights) {
    const View numbers = std::exchange(entries.values, step.scratch(entries_.count, 1));
    step.map(kernels::gatherRows, assign(entries.values), computedWeights, numbers, {});
  }
  if (!isGrouped) {
    ungrouped_ = {entries, dy};
    return;
  }
  const bool isLookUp = entries_.starts == Table::kNone;
  const bool goesToLibrary = !isLookUp && step.prefersSparseLibrary();
  if (stages_ == Extent::kNone || (step.shape(stages_, 1).rows == 1 && !goesToLibrary)) {
    recorded_ = {step.table(groupIds_), entries, dy};
    return;
  }
  auto [runs, runSums] = backwardByRuns(step, dy.columns);
  runs.values = entries.values;
  if (isLookUp) {
    step.map(kernels::sumEntries, assign(runSums), dy, runs.starts, runs.indices, runs.values);
  } else {
    step.multiply(assign(runSums), runs, dy);
  }
}

RowUse::Runs RowUse::backwardByRuns(Step& step, int64_t width) {
  const View sums = step.scratch(runs_, width);
  recorded_ = {step.table(groupIds_), {step.table(firstRuns_), {}, {}, sums.rows}, sums};
  return {step.sparse({byId_.count, byId_.ids, runStarts_, byId_.weights}), sums};
}

RowGradient::RowGradient(Schema& schema, const Parameter& table, bool isOnGpu)
    : table_(table),
      unionCount_(schema.addExtent()),
      unionIds_(schema.addColumn(unionCount_)),
      isOnGpu_(isOnGpu) {
  // A time step's groups are handed on to the outer network.
  if (!isOnGpu || schema.outer() != nullptr) return;
  ungrouped_ = schema.addSteadyExtent();
  distinct_ = schema.addDeviceExtent();
}

RowUse& RowGradient::addUse(Schema& schema, const HostEntries& entries) {
  return uses_.emplace_back(schema, *this, entries);
}

bool RowGradient::leavesToDevice(BatchPlan& plan) const {
  // With fewer, the device's further launches cost more than the host's sorting.
  constexpr int64_t kLeastEntries = 8192;
  if (ungrouped_ == Extent::kNone) return false;
  int64_t entries = 0;
  for (const RowUse& use : uses_) entries += plan.count(use.entries_.count);
  const bool needsGroups =
      !table_.updatesTouchedRows() || table_.shard != nullptr ||
      std::ranges::any_of(uses_, [](const RowUse& use) { return use.runIds_ != Table::kNone; });
  const bool leaves = !needsGroups && entries >= kLeastEntries;
  plan.setCount(ungrouped_, leaves ? 2 : 1);
  plan.setCount(distinct_, needsGroups ? 0 : std::min(entries, table_.rows));
  return leaves;
}

bool RowGradient::isLeftToDevice(const Step& step) const {
  return ungrouped_ != Extent::kNone && step.shape(ungrouped_, 1).rows > 1;
}

TouchedRows RowGradient::totalsOnDevice(Step& step) const {
  std::vector<math::Terms> terms;
  for (const RowUse& use : uses_) terms.push_back(use.ungrouped_);
  const View ids = step.scratch(distinct_, 1);
  const auto scratch = [&](const View& shape) { return step.scratchLike(shape); };
  return {ids, {}, math::recordRowTotals(step, terms, table_.rows, ids, scratch)};
}

void RowGradient::plan(BatchPlan& plan) const {
  if (leavesToDevice(plan)) return;
  // Ids must ascend to be merged with those of another use. A sharded table's are renumbered.
  const bool allowsAnyOrder =
      table_.shard != nullptr || (uses_.size() == 1 && table_.updatesTouchedRows());
  for (const RowUse& use : uses_) use.group(plan, allowsAnyOrder);
  if (!needsUnion()) return;

  thread_local std::vector<int32_t> merged;
  std::vector<int32_t>& all = plan.table(unionIds_);
  all.clear();
  for (const RowUse& use : uses_) {
    merged.clear();
    std::ranges::set_union(all, plan.table(use.groupIds_), std::back_inserter(merged));
    all = merged;
  }
  plan.setCount(unionCount_, std::ssize(all));
  planPlaces(plan, all, {});
}

void RowGradient::planPlaces(BatchPlan& plan, std::span<const int32_t> ids,
                             std::span<const int32_t> places) const {
  for (const RowUse& use : uses_) {
    std::vector<int32_t>& own = plan.table(use.placeInUnion_);
    own.clear();
    int32_t i = 0;
    for (const int32_t id : plan.table(use.groupIds_)) {
      while (ids[i] != id) ++i;
      own.push_back(places.empty() ? i : places[i]);
    }
  }
}

void RowGradient::sumInPlaces(Step& step, const View& gradient) const {
  step.map(kernels::fill, assign(gradient), 0);
  for (const RowUse& use : uses_) {
    use.recorded_.addTo(step, gradient, step.table(use.placeInUnion_));
  }
}

void RowGradient::addToWholeGradient(Step& step) const {
  for (const RowUse& use : uses_) {
    use.recorded_.addTo(step, table_.gradient, use.recorded_.rowIds);
  }
}

TouchedRows RowGradient::touchedRows(Step& step) const {
  if (isLeftToDevice(step)) return totalsOnDevice(step);
  if (!needsUnion()) return uses_.front().recorded_;
  const View sums = step.scratch(unionCount_, table_.columns);
  sumInPlaces(step, sums);
  return {step.table(unionIds_), {}, sums};
}

}  // namespace gserver
