// A TimeLoop's work on the host: it makes a plan for each step.
#include <algorithm>
#include <array>
#include <numeric>

#include "gserver/engine/unit_selection.h"
#include "gserver/layers/recurrent/time_loop.h"
#include "gserver/random.h"
#include "math/error.h"

namespace gserver {
namespace {

int32_t lengthOf(std::span<const int32_t> starts, int32_t span) {
  return starts[span + 1] - starts[span];
}

}  // namespace

void TimeLoop::plan(BatchPlan& plan) const {
  checkSources(plan);
  search_.paths > 0 ? planSearch(plan) : planSequences(plan);
  plan.joinSteps(id_);
}

void TimeLoop::checkSources(const BatchPlan& plan) const {
  const Source& first = sources_.front();
  for (const auto& [name, samples] : sources_) {
    if (plan.count(samples) == plan.count(first.samples)) continue;
    throw math::Error(R"("{}" has {} samples in a batch, but "{}" has {})", first.name,
                      plan.count(first.samples), name, plan.count(samples));
  }
  for (const Input& input : inputs_) {
    if (input.firstUnits == Table::kNone) continue;
    const auto own = plan.read(input.firstUnits);
    const auto leading = plan.read(leadingInput().firstUnits);
    const auto sample =
        static_cast<int32_t>(std::ranges::mismatch(own, leading).in1 - own.begin() - 1);
    if (sample + 1 == std::ssize(own)) continue;
    throw math::Error(R"("{}" gives sample {} of a batch {} steps, but "{}" gives it {})",
                      leadingInput().outer->name, sample, lengthOf(leading, sample),
                      input.outer->name, lengthOf(own, sample));
  }
}

void TimeLoop::planSequences(BatchPlan& plan) const {
  const auto firstUnits = plan.read(leadingInput().firstUnits);
  const auto length = [&](int32_t sample) { return lengthOf(firstUnits, sample); };
  std::vector<int32_t>& order = plan.table(order_);
  order.resize(plan.count(samples()));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t sample) { return std::pair(-length(sample), sample); });

  const auto steps = plan.resizeSteps(id_, order.empty() ? 0 : length(order.front()));
  size_t going = order.size();
  for (int64_t t = 0; t < std::ssize(steps); ++t) {
    while (length(order[going - 1]) <= t) --going;
    planStep(plan, steps.first(t + 1), std::span(order).first(going));
  }
  for (const Nesting& nesting : nestings_) planNesting(nesting, plan, steps);
}

// Once the memories keep their shapes, one plan serves all later steps.
void TimeLoop::planSearch(BatchPlan& plan) const {
  std::vector<int32_t>& order = plan.table(order_);
  order.clear();
  for (int32_t sample = 0; sample < plan.count(samples()); ++sample) {
    order.insert(order.end(), search_.paths, sample);
  }
  for (int count = 1; count <= search_.mostSteps; ++count) {
    const auto steps = plan.resizeSteps(id_, count);
    planStep(plan, steps, order);
    const auto keepsShape = [&](const Memory& memory) {
      const Rows& rows = memory.now->rows;
      return std::ranges::all_of(
          std::array{rows.sequences.starts, rows.subSequences.starts, rows.firstSubs},
          [&](Table table) {
            return std::ranges::equal(steps[count - 2].read(table), steps.back().read(table));
          });
    };
    if (count > 1 && std::ranges::all_of(memories_, keepsShape)) break;
  }
}

void TimeLoop::planStep(const BatchPlan& plan, std::span<BatchPlan> steps,
                        std::span<const int32_t> samples) const {
  BatchPlan& step = steps.back();
  const auto t = static_cast<int32_t>(steps.size() - 1);
  step.setCount(Extent::kSamples, std::ssize(samples));
  step.setRandomKey(randomBits(randomBits(plan.randomKey(), indexOf(id_)), t));
  for (const Input& input : inputs_) {
    const bool isStatic = input.firstUnits == Table::kNone;
    std::vector<int32_t>& units =
        step.table(!isStatic && &input == &leadingInput() ? places_ : units_);
    units.assign(samples.begin(), samples.end());
    if (!isStatic) {
      const auto first = plan.read(input.firstUnits);
      for (int32_t& unit : units) unit = reversed_ ? first[unit + 1] - 1 - t : first[unit] + t;
    }
    std::vector<int32_t>& rowIds = step.table(input.rowIds);
    selectUnits(plan, input.units, units, step, input.inner->rows, rowIds);
    selectHostData(plan, *input.outer, rowIds, step, *input.inner);
  }
  for (const Memory& memory : memories_) planMemory(memory, plan, steps, samples);

  body_.plan(step);
  for (const auto& [name, gradient] : inner_.rowGradients) gradient.plan(step);

  step.checkRowMatches();
  for (const Memory& memory : memories_) {
    std::vector<int32_t>& endings = step.table(memory.endings);
    endings.assign(samples.begin(), samples.end());
    endings.resize(step.count(memory.next->rows.extent));  // only the sign matters in a sequence
  }
}

void TimeLoop::planMemory(const Memory& memory, const BatchPlan& plan, std::span<BatchPlan> steps,
                          std::span<const int32_t> samples) const {
  BatchPlan& step = steps.back();
  const Rows& rows = memory.now->rows;
  std::vector<int32_t>& bootRows = step.table(memory.bootRows);
  if (steps.size() == 1) {
    selectUnits(plan, memory.boot != nullptr ? memory.boot->rows : rows, samples, step, rows,
                bootRows);
    return;
  }
  BatchPlan& before = steps[steps.size() - 2];
  std::vector<int32_t>& units = step.table(units_);
  units.resize(samples.size());
  std::iota(units.begin(), units.end(), 0);
  selectUnits(before, memory.next->rows, units, step, rows, bootRows);
  std::ranges::fill(bootRows, -1);
  std::ranges::copy(bootRows, before.table(memory.endings).begin());
}

void TimeLoop::planNesting(const Nesting& nesting, BatchPlan& plan,
                           std::span<BatchPlan> steps) const {
  const auto firstUnits = plan.read(nesting.outer.firstSubs);
  std::vector<int32_t>& subStarts = plan.table(nesting.outer.subSequences.starts);
  subStarts.assign(firstUnits.back() + 1, 0);
  for (const BatchPlan& step : steps) {
    const auto places = step.read(places_);
    const auto starts = step.read(nesting.inner.sequences.starts);
    for (int32_t i = 0; i < std::ssize(places); ++i) subStarts[places[i] + 1] = lengthOf(starts, i);
  }
  std::partial_sum(subStarts.begin(), subStarts.end(), subStarts.begin());
  plan.setCount(nesting.outer.extent, subStarts.back());
  std::vector<int32_t>& sampleStarts = plan.table(nesting.outer.sequences.starts);
  sampleStarts.clear();
  for (const int32_t unit : firstUnits) sampleStarts.push_back(subStarts[unit]);
  for (BatchPlan& step : steps) {
    std::vector<int32_t>& rowIds = step.table(nesting.rowIds);
    rowIds.clear();
    for (const int32_t place : step.read(places_)) {
      for (int32_t row = subStarts[place]; row < subStarts[place + 1]; ++row) rowIds.push_back(row);
    }
  }
}

}  // namespace gserver
