#include "gserver/evaluators/evaluator_types.h"

#include <array>

#include "gserver/config_errors.h"

namespace gserver {
namespace {

struct EvaluatorType {
  std::string_view name;
  EvaluatorMaker* make;
  int inputs;
  enum Form : uint8_t {
    kWeighted,  // the inputs have equally many rows, and a weight may follow them
    kMatched,   // the same, with no weight
    kFree,
    kOrMore,  // free, and further inputs may follow
  } form = kWeighted;
};

constexpr auto kEvaluatorTypes = std::to_array<EvaluatorType>({
    {"classification_error", makeClassificationError, 2},
    {"last-column-auc", makeBinnedAuc, 2},
    {"sum", makeRowSum, 1},
    {"last-column-sum", makeLastColumnMean, 1},
    {"exact_auc", makeExactAuc, 2},
    {"grouped_auc", makeGroupedAuc, 3},
    {"log_loss", makeLogLoss, 2},
    {"calibration", makeCalibration, 2},
    {"rmse", makeRootMeanSquareError, 2},
    {"mae", makeMeanAbsoluteError, 2},
    {"precision_recall", makePrecisionRecall, 2},
    {"pnpair", makePairRatio, 3},
    {"seq_classification_error", makeSequenceError, 2},
    {"rankauc", makeRankAuc, 2},
    {"chunk", makeChunkF1, 2, EvaluatorType::kMatched},
    {"ctc_edit_distance", makeEditDistance, 2, EvaluatorType::kFree},
    {"value_printer", makeValuePrinter, 1, EvaluatorType::kOrMore},
    {"gradient_printer", makeGradientPrinter, 1, EvaluatorType::kOrMore},
    {"max_id_printer", makeMaxIdPrinter, 1, EvaluatorType::kOrMore},
    {"max_frame_printer", makeMaxFramePrinter, 1, EvaluatorType::kOrMore},
    {"classification_error_printer", makeErrorPrinter, 2, EvaluatorType::kMatched},
    {"seq_text_printer", makeTextPrinter, 1, EvaluatorType::kOrMore},
});

void checkInputCount(const EvaluatorType& type, int count) {
  const bool isWeighted = type.form == EvaluatorType::kWeighted;
  const bool takesMore = type.form == EvaluatorType::kOrMore;
  if (count >= type.inputs && (takesMore || count <= type.inputs + (isWeighted ? 1 : 0))) return;
  throw math::Error("it takes {} input(s){}, but has {}", type.inputs,
                    isWeighted  ? " and an optional weight"
                    : takesMore ? " or more"
                                : "",
                    count);
}

}  // namespace

const Signal& EvaluatorSetup::values(int input, int64_t width) const {
  const Signal& signal = paddedValues(input, width);
  if (signal.liveColumns != Extent::kNone) {
    throw math::Error("it needs rows of a fixed width, but that of \"{}\" varies with the batch",
                      signal.name);
  }
  return signal;
}

const Signal& EvaluatorSetup::paddedValues(int input, int64_t width) const {
  const Signal& signal = inputs[input]->preferringValues();
  requireValues(signal, width);
  return signal;
}

const Signal& EvaluatorSetup::ids(int input, int64_t end) const {
  network.requireIds(*inputs[input], end, false);
  return *inputs[input];
}

const Signal& EvaluatorSetup::idsOrColumn(int input) const {
  return inputs[input]->kind == Signal::Kind::kIds ? ids(input) : values(input, 1);
}

const Spans& EvaluatorSetup::sequences(int input) const {
  if (inputs[input]->rows.level == SequenceLevel::kPlain) {
    throw math::Error("it needs sequences, but \"{}\" is not one", inputs[input]->name);
  }
  return inputs[input]->rows.sequences;
}

std::unique_ptr<Evaluator> makeEvaluator(NetworkParts& network,
                                         const paddle::EvaluatorConfig& config) {
  const std::string place = fmt::format("evaluator \"{}\"", config.name());
  return within(place, [&] {
    if (config.type() == "detection_map") {
      throw math::Error("detection_map is not available: object detection is out of scope");
    }
    const EvaluatorType& type = findByName(kEvaluatorTypes, config.type(), "evaluator type");
    checkInputCount(type, config.input_layers_size());
    EvaluatorSetup setup{network, config, {}, nullptr};
    for (const std::string& name : config.input_layers()) {
      setup.inputs.push_back(&network.find(name));
      if (type.form > EvaluatorType::kMatched) continue;
      network.requireSameRows(*setup.inputs.front(), *setup.inputs.back(), place);
    }
    if (type.form == EvaluatorType::kWeighted && config.input_layers_size() > type.inputs) {
      setup.weight = &setup.values(type.inputs, 1);
    }
    return type.make(setup);
  });
}

}  // namespace gserver
