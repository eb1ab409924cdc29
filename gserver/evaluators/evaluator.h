#pragma once

#include <memory>
#include <string>

#include "gserver/network_parts.h"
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
  // As it stands on a log line.
  virtual std::string text() = 0;
};

// Leaves a few results of each batch for the host, where statistics gather them.
class Evaluator {
 public:
  virtual ~Evaluator() = default;
  virtual void record(Step& step) const = 0;
  virtual std::unique_ptr<Statistic> newStatistic() const = 0;
};

std::unique_ptr<Evaluator> makeEvaluator(NetworkParts& network,
                                         const paddle::EvaluatorConfig& config);

}  // namespace gserver
