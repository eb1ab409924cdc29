#include "gserver/parameters/parameter_updater.h"

#include <fmt/core.h>

#include "gserver/parameters/initial_values.h"
#include "math/kernels/recommender/kernels.h"

namespace gserver {

ParameterUpdater::ParameterUpdater(math::Device& device, Schema& schema,
                                   const TrainedParameter& trained, const RowGradient* rowGradient)
    : device_(device),
      trained_(trained),
      parameter_(*trained.parameter),
      rule_(trained.rule),
      rowGradient_(rowGradient) {
  const int64_t rows = sheet(parameter_.value).rows;
  const bool isPeriodic = rule_.shrinks() && rule_.decayPeriod > 1;
  if (isPeriodic) rowsDue_ = schema.addSteadyExtent(rows);
  if (rule_.scalesByRow) rowSums_ = math::Matrix::create(device, rows, 1);
  if (rule_.catchesUp) stepped_ = math::Matrix::create(device, rows, 1);
  if (rule_.shrinksLate()) shrunk_ = math::Matrix::create(device, rows, 1);
  if (rule_.averagesLate()) credited_ = math::Matrix::create(device, rows, 1);
  if (shrunk_ || credited_) allElapsed_ = math::Matrix::create(device, rows, kElapsedWords);
}

// A parameter that is updated whole is swept as one long row, however narrow it is.
bool ParameterUpdater::isOneSheet() const {
  constexpr int64_t kLongestRow = int64_t{1} << 30;
  return !rule_.touchedRowsOnly && stored(parameter_.value).size() <= kLongestRow;
}

View ParameterUpdater::sheet(const View& view) const {
  if (!view || !isOneSheet()) return view;
  const int64_t size = view.rows * view.columns;
  return {view.buffer, view.offset, 1, size, size};
}

void ParameterUpdater::prune() const {
  if (!rule_.prunedShare) return;
  gserver::prune(stored(parameter_.value), stored(trained_.state(State::kMask)),
                 *rule_.prunedShare);
}

void ParameterUpdater::appendState(std::vector<StateArray>& arrays) const {
  const auto append = [&](const std::string& role, const View& view) {
    arrays.push_back({parameter_.name, role, stored(view)});
  };
  if (rule_.averages) append("value", parameter_.value);
  for (const State state : rule_.states) {
    // A mask must not be restored under another ratio.
    append(state == State::kMask ? fmt::format("{}_{}", stateName(state), *rule_.prunedShare)
                                 : stateName(state),
           trained_.state(state));
  }
  if (rowSums_) append("rowsums", rowSums_->view());
  if (stepped_) append("stepped", stepped_->view());
  if (shrunk_) {
    const View stamps = shrunk_->view();  // a sheet has one, which is the same on all ranks
    arrays.push_back(
        {parameter_.name, "shrunk", isOneSheet() ? StoredArray(device_, stamps) : stored(stamps)});
  }
  if (credited_) append("credited", credited_->view());
}

void ParameterUpdater::planDecay(BatchPlan& plan, int64_t batchInPass) const {
  if (rowsDue_ == Extent::kNone) return;
  plan.setCount(rowsDue_, batchInPass % rule_.decayPeriod == 0 ? shrunk_->view().rows : 0);
}

ParameterUpdater::Selection ParameterUpdater::allRows() const {
  return {sheet(parameter_.value), {}, allElapsed_ ? allElapsed_->view() : View{}};
}

ParameterUpdater::Selection ParameterUpdater::touchedRows(Step& step) const {
  if (!rule_.touchedRowsOnly) return allRows();
  const View& ids = touched_.rowIds;
  return {ids.columnRange(0, parameter_.columns), ids,
          step.scratchLike(ids.columnRange(0, kElapsedWords))};
}

View ParameterUpdater::countElapsed(math::Recorder& recorder, const math::Matrix* stamps,
                                    const Selection& rows, const View& clock) {
  if (stamps == nullptr) return {};
  recorder.launch(kernels::countElapsed, rows.domain.columnRange(0, 1), update(rows.elapsed),
                  update(stamps->view()), rows.rowIds, clock);
  return rows.elapsed;
}

void ParameterUpdater::recordGradient(Step& step) {
  step.setOrigin(fmt::format("parameter \"{}\"", parameter_.name));
  if (rule_.touchedRowsOnly) {
    touched_ = rowGradient_->touchedRows(step);
    return;
  }
  if (rowGradient_ != nullptr) rowGradient_->addToWholeGradient(step);
  touched_ = {{}, {}, sheet(parameter_.gradient)};
}

void ParameterUpdater::recordUpdate(Step& step) const {
  step.setOrigin(fmt::format("parameter \"{}\"", parameter_.name));
  recordStep(step);
  if (rowsDue_ != Extent::kNone) {
    Selection due = allRows();
    due.domain = step.shape(rowsDue_, due.domain.columns);
    recordShrink(step, due, step.clock());
  } else if (rule_.shrinks()) {
    recordShrink(step, touchedRows(step), step.clock());
  }
  if (rule_.averages) recordCredit(step, touchedRows(step), step.clock());
}

void ParameterUpdater::recordStep(Step& step) const {
  const Selection rows = touchedRows(step);
  const View elapsed = countElapsed(step, stepped_.get(), rows, step.clock());
  // Summed entries are only read; any other gradient is left as zeros.
  const Target gradient{
      {touched_.source, touched_.sums.starts ? math::Access::kRead : math::Access::kUpdate}};
  step.launch(decltype(kernels::momentumStep){rule_.kernel}, rows.domain,
              update(sheet(parameter_.value)), update(state(State::kVelocity)),
              update(rowSums_ ? rowSums_->view() : state(State::kFirst)),
              update(state(State::kSecond)), update(state(State::kScale)), gradient,
              touched_.sums.starts, touched_.sums.indices, touched_.sums.values, rows.rowIds,
              state(State::kMask), elapsed, step.clock(), rule_.rateFactor, rule_.laterFactor,
              rule_.momentum, rule_.stepL2, rule_.clip, rule_.rho, rule_.rho2, rule_.epsilon);
}

void ParameterUpdater::recordShrink(math::Recorder& recorder, const Selection& rows,
                                    const View& clock) const {
  const View elapsed = countElapsed(recorder, shrunk_.get(), rows, clock);
  if (rowSums_) {
    return recorder.launch(kernels::rowwiseShrink, rows.domain, update(parameter_.value),
                           rowSums_->view(), rows.rowIds, elapsed, clock, rule_.rateFactor,
                           rule_.shrinkL1, rule_.shrinkL2, rule_.epsilon);
  }
  recorder.launch(kernels::shrink, rows.domain, update(sheet(parameter_.value)),
                  state(State::kScale), rows.rowIds, elapsed, clock, rule_.rateFactor,
                  rule_.shrinkL1, rule_.shrinkL2);
}

void ParameterUpdater::recordCredit(math::Recorder& recorder, const Selection& rows,
                                    const View& clock) const {
  const View elapsed = countElapsed(recorder, credited_.get(), rows, clock);
  recorder.launch(kernels::creditAverage, rows.domain, update(state(State::kAverageSum)),
                  update(state(State::kAverageExcess)), sheet(parameter_.value), rows.rowIds,
                  elapsed);
}

void ParameterUpdater::recordSettling(math::Recorder& recorder, const View& clock) const {
  recorder.setOrigin(fmt::format("parameter \"{}\"", parameter_.name));
  if (shrunk_) recordShrink(recorder, allRows(), clock);
  if (credited_) recordCredit(recorder, allRows(), clock);
}

void ParameterUpdater::recordWindowClosing(math::Recorder& recorder, const View& clock) const {
  if (rule_.touchedRowsOnly) recordSettling(recorder, clock);
  recorder.copy(assign(state(State::kEarlierAverageSum)), state(State::kAverageSum));
  recorder.map(kernels::fill, assign(state(State::kAverageSum)), 0);
  recorder.map(kernels::fill, assign(state(State::kAverageExcess)), 0);
}

void ParameterUpdater::recordShowing(math::Recorder& recorder, int64_t count) const {
  if (!rule_.averages) return;
  const View shown = sheet(parameter_.shown);
  if (count == 0) return recorder.copy(assign(shown), sheet(parameter_.value));
  const auto share = static_cast<float>(1 / static_cast<double>(count));
  recorder.map(kernels::scaleShift, assign(shown), state(State::kAverageSum), share, 0);
  recorder.map(kernels::scaleShift, addTo(shown), state(State::kEarlierAverageSum), share, 0);
}

}  // namespace gserver
