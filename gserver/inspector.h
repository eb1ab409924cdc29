#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gserver/inspection.h"
#include "gserver/network.h"
#include "gserver/parameters/optimizer.h"

namespace gserver {

// Makes a training step leave copies of what it would overwrite, and measures them on the host.
// What the step computes stays the same.
class Inspector {
 public:
  // Make it once the parameters have their places, and before the network first runs.
  Inspector(const InspectionOptions& options, const paddle::ModelConfig& model, Network& network,
            const ParameterSet& parameters, math::Device& device);

  void startPass(int64_t batchesDone = 0) { plannedBatches_ = batchesDone; }
  // Call once for each batch, in order.
  void plan(BatchPlan& plan);
  // Follows the forward pass.
  void recordBackwardAndUpdate(Step& step, Optimizer& optimizer);
  void consume(const BatchResults& results);

  // Of the latest batch, which must have been consumed.
  Inspection report(bool withValues) const;

 private:
  struct WatchedLayer {
    const Signal* output;
    Result result;
    float clip;
    Spread latest = {};
  };
  struct WatchedParameter {
    const TrainedParameter* trained;
    Extent rowsDue;  // of a whole gradient: all of them, or in most batches none
    std::unique_ptr<math::Matrix> gradient;
  };

  void recordGradient(Step& step, const Parameter& parameter, const TouchedRows& touched);

  Network& network_;
  math::Device& device_;
  int gradientPeriod_;
  int64_t plannedBatches_ = 0;
  std::map<int, WatchedLayer> outputs_;  // by place in the model
  std::map<int, WatchedLayer> errors_;
  const paddle::ModelConfig& model_;
  std::vector<WatchedParameter> parameters_;
};

}  // namespace gserver
