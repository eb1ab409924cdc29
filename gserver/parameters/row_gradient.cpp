#include "gserver/parameters/row_gradient.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "gserver/engine/row_groups.h"

namespace gserver {
namespace {

void scatter(Step& step, const View& to, const TouchedRows& from, const View& places) {
  step.launch(kernels::scatterSums, from.rowIds.columnRange(0, to.columns), addTo(to), from.source,
              from.sums.starts, from.sums.indices, from.sums.values, places);
}

}  // namespace

RowUse::RowUse(Schema& schema, const Parameter& table, const HostEntries& entries,
               bool cutsLongGroups)
    : tableRows_(table.rows),
      entries_(entries),
      groups_(schema.addExtent()),
      groupIds_(schema.addColumn(groups_)),
      byId_{entries.count, schema.addColumn(entries.count), schema.addStarts(groups_),
            entries.weights == Table::kNone ? Table::kNone : schema.addColumn(entries.count)},
      placeInUnion_(schema.addColumn(groups_)) {
  if (cutsLongGroups) declareRuns(schema, schema.runLength());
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

// Once the entries are grouped.
void RowUse::plan(BatchPlan& plan) const {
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
  math::SparseView byId = step.sparse(byId_);
  if (computedWeights) {
    const View numbers = std::exchange(byId.values, step.scratch(byId_.count, 1));
    step.map(kernels::gatherRows, assign(byId.values), computedWeights, numbers, {});
  }
  const bool isLookUp = entries_.starts == Table::kNone;
  const bool goesToLibrary = !isLookUp && step.prefersSparseLibrary();
  if (stages_ == Extent::kNone || (step.shape(stages_, 1).rows == 1 && !goesToLibrary)) {
    recorded_ = {step.table(groupIds_), byId, dy};
    return;
  }
  auto [ids, runs, runSums] = backwardByRuns(step, dy.columns);
  runs.values = byId.values;
  if (isLookUp) {
    step.map(kernels::sumEntries, assign(runSums), dy, runs.starts, runs.indices, runs.values);
  } else {
    step.multiply(assign(runSums), runs, dy);
  }
}

RowUse::Runs RowUse::backwardByRuns(Step& step, int64_t width) {
  const View sums = step.scratch(runs_, width);
  recorded_ = {step.table(groupIds_), {step.table(firstRuns_), {}, {}, sums.rows}, sums};
  return {step.table(runIds_), step.sparse({byId_.count, byId_.ids, runStarts_, byId_.weights}),
          sums};
}

RowGradient::RowGradient(Schema& schema, const Parameter& table)
    : table_(table), unionCount_(schema.addExtent()), unionIds_(schema.addColumn(unionCount_)) {}

RowUse& RowGradient::addUse(Schema& schema, const HostEntries& entries, bool cutsLongGroups) {
  return uses_.emplace_back(schema, table_, entries, cutsLongGroups);
}

void RowGradient::plan(BatchPlan& plan) const {
  // Ids must ascend to be merged with those of another use or rank.
  const bool allowsAnyOrder =
      uses_.size() == 1 && table_.updatesTouchedRows() && table_.shard == nullptr;
  std::vector<int32_t> noWeights;
  for (const RowUse& use : uses_) {
    const HostEntries &entries = use.entries_, &byId = use.byId_;
    groupById({plan.read(entries.ids), plan.read(entries.starts), plan.read<float>(entries.weights),
               use.tableRows_, allowsAnyOrder},
              {plan.table(use.groupIds_), plan.table(byId.starts), plan.table(byId.ids),
               byId.weights == Table::kNone ? noWeights : plan.table(byId.weights)});
    use.plan(plan);
  }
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
    scatter(step, gradient, use.recorded_, step.table(use.placeInUnion_));
  }
}

void RowGradient::addToWholeGradient(Step& step) const {
  for (const RowUse& use : uses_) {
    scatter(step, table_.gradient, use.recorded_, use.recorded_.rowIds);
  }
}

TouchedRows RowGradient::touchedRows(Step& step) const {
  if (!needsUnion()) return uses_.front().recorded_;
  const View sums = step.scratch(unionCount_, table_.columns);
  sumInPlaces(step, sums);
  return {step.table(unionIds_), {}, sums};
}

}  // namespace gserver
