#include "gserver/engine/batch_plan.h"

#include <algorithm>

#include "math/error.h"

namespace gserver {

void BatchPlan::refuseDeviceTable() {
  throw math::Error(
      "a layer needs the lengths of its sequences before the batch runs, but an earlier layer "
      "computes them; take the indices of the selection from a data layer");
}

void BatchPlan::checkRowMatches() const {
  for (const auto& [a, b, complaint] : schema_->rowMatches()) {
    if (count(a) != count(b)) {
      throw math::Error("{}, but a batch gives them {} and {}", complaint, count(a), count(b));
    }
  }
}

std::span<BatchPlan> BatchPlan::resizeSteps(LoopId loop, int64_t count) {
  const Schema::LoopSpec& spec = schema_->loops()[indexOf(loop)];
  std::vector<BatchPlan>& plans = steps_[indexOf(loop)];
  while (std::ssize(plans) < count) plans.emplace_back(*spec.body);
  setCount(spec.steps, count);
  return std::span(plans).first(count);
}

void BatchPlan::joinSteps(LoopId loop) {
  const Schema& body = *schema_->loops()[indexOf(loop)].body;
  for (size_t i = 0; i < body.extentCount(); ++i) {
    int64_t most = 0;
    int64_t total = 0;
    for (const BatchPlan& step : steps(loop)) {
      most = std::max<int64_t>(most, step.counts_[i]);
      total += step.counts_[i];
    }
    if (total > INT32_MAX / 2) {
      throw math::Error("the time steps of a batch have {} rows in all; use a smaller batch",
                        total);
    }
    const Schema::ExtentSpec& spec = body.extent(static_cast<Extent>(i));
    setCount(spec.most, most);
    setCount(spec.total, total);
  }
  for (size_t i = 0; i < body.tables().size(); ++i) {
    const Schema::TableSpec& spec = body.tables()[i];
    if (spec.joined == Table::kNone) continue;
    std::vector<int32_t>& joined = table(spec.joined);
    joined.assign(spec.extraRows, 0);
    for (const BatchPlan& step : steps(loop)) {
      const auto part = step.read(static_cast<Table>(i));
      const size_t end = joined.size() + step.count(spec.rows) * spec.columns;
      if (spec.extraRows == 0) {
        joined.insert(joined.end(), part.begin(), part.end());
      } else {
        const int32_t before = joined.back();
        for (size_t k = 1; k < part.size(); ++k) joined.push_back(before + part[k]);
      }
      joined.resize(end);  // a layer need not fill a table that it does not use
    }
  }
}

}  // namespace gserver
