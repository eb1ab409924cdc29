#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "gserver/parameters/parameter_updater.h"
#include "gserver/parameters/schedule.h"

namespace gserver {

// Updates all parameters, and keeps the counters that schedules and averages follow.
class Optimizer {
 public:
  // The settings must outlive it.
  Optimizer(const paddle::OptimizationConfig& settings, math::Device& device, Schema& schema,
            const ParameterSet& parameters, const RowGradients& rowGradients, uint64_t seed);

  void prune() const;
  std::vector<StateArray> stateArrays() const;
  std::map<std::string, int64_t> counters() const;
  void restoreCounters(const std::map<std::string, int64_t>& counters);

  // `watch` is shown each parameter's summed gradient, before the update clips and clears it.
  using GradientWatch = std::function<void(const Parameter&, const TouchedRows&)>;
  void record(Step& step, const GradientWatch& watch = {});
  // For a batch that runs after `batchesBefore` others, of `weightBefore` in all.
  Clock clock(BatchPlan& plan, int64_t batchesBefore, int64_t weightBefore) const;

  // `batches` of it have already been counted.
  void startPass(int passId, int64_t batches = 0);
  void countBatch(int64_t weight);
  // If so, enqueue every counted batch and close it.
  bool averagingWindowIsFull() const;
  void closeAveragingWindow();
  void finishPass();
  void settle();

 private:
  struct Counters {
    int64_t steps = 0;
    int64_t samples = 0;
    int64_t pass = 0;
    int64_t averaged = 0;  // steps in the open averaging window
    int64_t averagedEarlier = 0;
    int64_t shortestWindow = 0;
    int64_t longestWindow = 0;
  };
  static const std::map<std::string, int64_t Counters::*> kCounterNames;

  Clock clockAt(int64_t step, int64_t samples) const;
  template <class Record>
  void runOnce(const Record& record);

  const paddle::OptimizationConfig& settings_;
  math::Device& device_;
  Schedule schedule_;
  uint64_t randomStream_;
  std::vector<ParameterUpdater> updaters_;
  const UpdateRule* corrected_ = nullptr;  // one of the rules that correct their bias
  std::unique_ptr<math::Matrix> clock_;    // for work between steps
  Counters counters_;
  int64_t batchesInPass_ = 0;
  bool rowsOwe_ = false;  // paying twice would change the rounding
  bool isShown_ = false;
};

}  // namespace gserver
