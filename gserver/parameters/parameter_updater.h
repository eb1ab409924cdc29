#pragma once

#include <memory>
#include <vector>

#include "gserver/parameters/parameter_set.h"
#include "gserver/parameters/row_gradient.h"
#include "gserver/parameters/stored_array.h"

namespace gserver {

// Records the updates of one parameter: its step, its separate decay and its running average.
// A row that a batch leaves untouched falls behind on the last two, and stamps say by how much.
class ParameterUpdater {
 public:
  // `rowGradient` is null if no layer uses the parameter by rows.
  ParameterUpdater(math::Device& device, Schema& schema, const TrainedParameter& trained,
                   const RowGradient* rowGradient);

  const Parameter& parameter() const { return parameter_; }
  const TouchedRows& touched() const { return touched_; }  // once the gradient is recorded

  void prune() const;
  void appendState(std::vector<StateArray>& arrays) const;

  // Says whether periodic decay is due in this batch.
  void planDecay(BatchPlan& plan, int64_t batchInPass) const;

  // In this order, after the backward pass.
  void recordGradient(Step& step);
  void recordUpdate(Step& step) const;

  void recordSettling(math::Recorder& recorder, const View& clock) const;
  void recordWindowClosing(math::Recorder& recorder, const View& clock) const;
  // shown = the mean of `count` terms
  void recordShowing(math::Recorder& recorder, int64_t count) const;

 private:
  // Some rows of the parameter, and room for what countElapsed says of them.
  struct Selection {
    View domain;
    View rowIds;
    View elapsed;
  };

  bool isOneSheet() const;
  View sheet(const View& view) const;
  View state(State which) const { return sheet(trained_.state(which)); }
  StoredArray stored(const View& view) const { return {device_, view, parameter_.sharding}; }
  Selection allRows() const;
  Selection touchedRows(Step& step) const;
  static View countElapsed(math::Recorder& recorder, const math::Matrix* stamps,
                           const Selection& rows, const View& clock);
  void recordStep(Step& step) const;
  void recordShrink(math::Recorder& recorder, const Selection& rows, const View& clock) const;
  void recordCredit(math::Recorder& recorder, const Selection& rows, const View& clock) const;

  math::Device& device_;
  const TrainedParameter& trained_;
  const Parameter& parameter_;
  const UpdateRule& rule_;
  const RowGradient* rowGradient_;
  TouchedRows touched_;
  Extent rowsDue_ = Extent::kNone;
  // The step at which each row was last stepped, shrunk and credited, where that matters.
  std::unique_ptr<math::Matrix> stepped_, shrunk_, credited_;
  std::unique_ptr<math::Matrix> allElapsed_;
  std::unique_ptr<math::Matrix> rowSums_;  // of a rule that scales by row
};

}  // namespace gserver
