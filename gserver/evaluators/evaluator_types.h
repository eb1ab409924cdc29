#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "gserver/evaluators/evaluator.h"
#include "math/error.h"
#include "proto/ModelConfig.pb.h"

namespace gserver {

// An evaluator's config with its inputs found.
struct EvaluatorSetup {
  // Each checks an input. A width of 0 is any.
  const Signal& values(int input, int64_t width = 0) const;
  // The same, for a reader that minds the signal's `liveColumns`.
  const Signal& paddedValues(int input, int64_t width = 0) const;
  const Signal& ids(int input, int64_t end = INT32_MAX) const;
  const Signal& idsOrColumn(int input) const;
  const Spans& sequences(int input) const;

  NetworkParts& network;
  const paddle::EvaluatorConfig& config;
  std::vector<const Signal*> inputs;
  const Signal* weight;  // null if there is none
};

// One metric, which log lines show as `label=value`, by default with its name as the label.
inline Reading figure(const std::string& name, double value, std::string_view label = {}) {
  return {fmt::format("{}={:g}", label.empty() ? name : label, value), {{name, value}}};
}
inline double ratio(double part, double whole) { return whole != 0 ? part / whole : 0; }

// Records a figure for each row, times its weight.
using RecordRows = std::function<void(Step&, const Target& figures, const View& weights)>;
// The classification error of the first input against the second.
RecordRows errorOfRows(const EvaluatorSetup& setup);
std::string errorLabel(const paddle::EvaluatorConfig& config);

// It shows as `name=0`, and does its work in `inspect`.
class Printer : public Gatherer<std::monostate> {
 protected:
  explicit Printer(const EvaluatorSetup& setup) : name_(setup.config.name()) {}

  std::string name_;

 private:
  void gather(const BatchResults& /*results*/, std::monostate& /*nothing*/) const final {}
  Reading read(std::monostate& /*nothing*/) const final { return {figure(name_, 0).text, {}}; }
};

using EvaluatorMaker = std::unique_ptr<Evaluator>(const EvaluatorSetup& setup);

// auc.cpp
EvaluatorMaker makeBinnedAuc, makeExactAuc, makeGroupedAuc;
// means.cpp
EvaluatorMaker makeClassificationError, makeRowSum, makeLastColumnMean;
EvaluatorMaker makeLogLoss, makeCalibration, makeRootMeanSquareError, makeMeanAbsoluteError;
// class_figures.cpp
EvaluatorMaker makePrecisionRecall, makePairRatio;
// sequence_figures.cpp
EvaluatorMaker makeSequenceError, makeRankAuc, makeChunkF1, makeEditDistance;
// printers.cpp
EvaluatorMaker makeValuePrinter, makeGradientPrinter, makeMaxIdPrinter, makeMaxFramePrinter;
EvaluatorMaker makeErrorPrinter;
// text_printer.cpp
EvaluatorMaker makeTextPrinter;

}  // namespace gserver
