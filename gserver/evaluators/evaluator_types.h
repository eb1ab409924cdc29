#pragma once

#include <memory>
#include <vector>

#include "gserver/evaluators/evaluator.h"
#include "math/error.h"
#include "proto/ModelConfig.pb.h"

namespace gserver {

// An evaluator's config with its inputs found.
struct EvaluatorSetup {
  // Each checks an input. A width of 0 is any.
  const Signal& values(int input, int64_t width = 0) const;
  const Signal& ids(int input, int64_t end = INT32_MAX) const;
  const Signal& idsOrColumn(int input) const;

  NetworkParts& network;
  const paddle::EvaluatorConfig& config;
  std::vector<const Signal*> inputs;
  const Signal* weight;  // null if there is none
};

// `name=value`, as log lines have it.
inline std::string figure(std::string_view name, double value) {
  return fmt::format("{}={:g}", name, value);
}
inline double ratio(double part, double whole) { return whole != 0 ? part / whole : 0; }

using EvaluatorMaker = std::unique_ptr<Evaluator>(const EvaluatorSetup& setup);

// auc.cpp
EvaluatorMaker makeBinnedAuc, makeExactAuc, makeGroupedAuc;
// means.cpp
EvaluatorMaker makeClassificationError, makeRowSum, makeLastColumnMean;
EvaluatorMaker makeLogLoss, makeCalibration, makeRootMeanSquareError, makeMeanAbsoluteError;

}  // namespace gserver
