#pragma once

#include <memory>

#include "gserver/metrics.h"
#include "gserver/network_parts.h"
#include "gserver/state_archive.h"
#include "gserver/step.h"

namespace paddle {
class EvaluatorConfig;
}

namespace gserver {

// An evaluator's figures over some batches.
class Statistic {
 public:
  virtual ~Statistic() = default;
  virtual void add(const BatchResults& results) = 0;
  virtual Reading read() = 0;
  virtual void transfer(StateArchive& archive) = 0;
};

// Leaves a few results of each batch for the host, where statistics gather them.
class Evaluator {
 public:
  virtual ~Evaluator() = default;
  virtual void record(Step& step) const = 0;
  // In training, after the backward pass.
  virtual void recordGradients(Step& /*step*/) const {}
  // Once for each batch, however many statistics gather it.
  virtual void inspect(const BatchResults& /*results*/) {}
  virtual std::unique_ptr<Statistic> newStatistic() const = 0;
};

// For an evaluator whose statistic is a `Gathered`, which it fills by `gather` and shows by `read`.
// A StateArchive must be able to take it.
template <class Gathered>
class Gatherer : public Evaluator {
 public:
  std::unique_ptr<Statistic> newStatistic() const final { return std::make_unique<Set>(*this); }

 private:
  virtual void gather(const BatchResults& results, Gathered& gathered) const = 0;
  virtual Reading read(Gathered& gathered) const = 0;

  class Set final : public Statistic {
   public:
    explicit Set(const Gatherer& owner) : owner_(owner) {}
    void add(const BatchResults& results) override { owner_.gather(results, gathered_); }
    Reading read() override { return owner_.read(gathered_); }
    void transfer(StateArchive& archive) override { archive(gathered_); }

   private:
    const Gatherer& owner_;
    Gathered gathered_{};
  };
};

std::unique_ptr<Evaluator> makeEvaluator(NetworkParts& network,
                                         const paddle::EvaluatorConfig& config);

}  // namespace gserver
