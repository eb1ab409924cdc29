#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "gserver/engine/batch_runner.h"
#include "gserver/inspector.h"
#include "gserver/metrics.h"
#include "gserver/network.h"
#include "gserver/parameters/optimizer.h"

// What training and testing do with a batch.
namespace gserver {

// The cost and the evaluators' figures over some batches.
class Tally {
 public:
  explicit Tally(const Network& network);

  int64_t batches() const { return summary_.batches; }
  void add(const BatchResults& results, double cost);
  Summary summary();
  void transfer(StateArchive& archive);

 private:
  Summary summary_;
  std::vector<std::unique_ptr<Statistic>> statistics_;
};

class Training final : public Routine {
 public:
  // `inspector` may be null.
  Training(Network& network, Optimizer& optimizer, Inspector* inspector)
      : network_(network),
        optimizer_(optimizer),
        inspector_(inspector),
        pass_(network),
        period_(network) {}

  void startPass(int passId);
  void transfer(StateArchive& archive);
  int64_t batches() const { return pass_.batches(); }
  Summary pass() { return pass_.summary(); }
  Summary takePeriod() { return std::exchange(period_, Tally(network_)).summary(); }

  const Schema& schema() const override { return network_.schema(); }
  void plan(BatchPlan& plan) const override { network_.plan(plan); }
  std::vector<math::Wave> record(Layout& layout, const ResultRing& results) override;
  Clock clock(BatchPlan& plan, int64_t batchesBefore, int64_t weightBefore) const override {
    if (inspector_ != nullptr) inspector_->plan(plan);
    return optimizer_.clock(plan, batchesBefore, weightBefore);
  }
  void consume(const BatchResults& results) override;

 private:
  Network& network_;
  Optimizer& optimizer_;
  Inspector* inspector_;
  int passId_ = 0;
  Tally pass_;
  Tally period_;
};

class Testing final : public Routine {
 public:
  Testing(Network& network, PredictionSink predictions)
      : network_(network), predictions_(std::move(predictions)), tally_(network) {}

  void startPass() { tally_ = Tally(network_); }
  Summary summary() { return tally_.summary(); }
  void transfer(StateArchive& archive) { tally_.transfer(archive); }

  const Schema& schema() const override { return network_.schema(); }
  void plan(BatchPlan& plan) const override { network_.plan(plan); }
  std::vector<math::Wave> record(Layout& layout, const ResultRing& results) override;
  Clock clock(BatchPlan& plan, int64_t /*batchesBefore*/, int64_t /*weightBefore*/) const override {
    Clock clock{};
    clock[kClockRandom] = static_cast<int32_t>(plan.randomKey());
    return clock;
  }
  void consume(const BatchResults& results) override;

 private:
  Network& network_;
  PredictionSink predictions_;
  Tally tally_;
};

}  // namespace gserver
