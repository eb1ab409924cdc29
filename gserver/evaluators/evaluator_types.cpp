#include "gserver/evaluators/evaluator_types.h"

#include <array>

#include "gserver/config_errors.h"

namespace gserver {
namespace {

struct EvaluatorType {
  std::string_view name;
  EvaluatorMaker* make;
  int inputs;  // a weight may follow them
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
});

}  // namespace

const Signal& EvaluatorSetup::values(int input, int64_t width) const {
  requireValues(*inputs[input], width);
  return *inputs[input];
}

const Signal& EvaluatorSetup::ids(int input, int64_t end) const {
  network.requireIds(*inputs[input], end, false);
  return *inputs[input];
}

const Signal& EvaluatorSetup::idsOrColumn(int input) const {
  return inputs[input]->kind == Signal::Kind::kIds ? ids(input) : values(input, 1);
}

std::unique_ptr<Evaluator> makeEvaluator(NetworkParts& network,
                                         const paddle::EvaluatorConfig& config) {
  const std::string place = fmt::format("evaluator \"{}\"", config.name());
  return within(place, [&] {
    const EvaluatorType& type = findByName(kEvaluatorTypes, config.type(), "evaluator type");
    const int count = config.input_layers_size();
    if (count != type.inputs && count != type.inputs + 1) {
      throw math::Error("it takes {} input(s) and an optional weight, but has {}", type.inputs,
                        count);
    }
    EvaluatorSetup setup{network, config, {}, nullptr};
    for (const std::string& name : config.input_layers()) {
      setup.inputs.push_back(&network.find(name));
      network.requireSameRows(*setup.inputs.front(), *setup.inputs.back(), place);
    }
    if (count > type.inputs) {
      setup.weight = setup.inputs.back();
      requireValues(*setup.weight, 1);
    }
    return type.make(setup);
  });
}

}  // namespace gserver
