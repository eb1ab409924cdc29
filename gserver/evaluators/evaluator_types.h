#pragma once

#include <memory>
#include <vector>

#include "gserver/evaluators/evaluator.h"
#include "proto/ModelConfig.pb.h"

namespace gserver {

// An evaluator's config with its inputs found. They have equally many rows.
struct EvaluatorSetup {
  NetworkParts& network;
  const paddle::EvaluatorConfig& config;
  std::vector<const Signal*> inputs;
  const Signal* weight;  // null if there is none
};

std::unique_ptr<Evaluator> makeClassificationError(const EvaluatorSetup& setup);
std::unique_ptr<Evaluator> makeRowSum(const EvaluatorSetup& setup);
std::unique_ptr<Evaluator> makeLastColumnMean(const EvaluatorSetup& setup);
std::unique_ptr<Evaluator> makeAuc(const EvaluatorSetup& setup);

}  // namespace gserver
