#include "gserver/network.h"

#include <glog/logging.h>

#include <bit>

#include "gserver/config_errors.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/finishing.h"
#include "gserver/layers/layer_types.h"
#include "gserver/model_ends.h"

namespace gserver {
namespace {

constexpr int kMostLayers = 10000;

int countReaders(const paddle::ModelConfig& model, const std::string& name) {
  int64_t readers = 0;
  for (const auto& layer : model.layers()) {
    readers +=
        std::ranges::count(layer.inputs(), name, &paddle::LayerInputConfig::input_layer_name);
  }
  return static_cast<int>(readers);
}

void checkModel(const paddle::ModelConfig& model) {
  if (model.type() != "nn" || model.sub_models_size() > 1 || model.has_external_config()) {
    throw math::Error(
        "only models of type \"nn\", without recurrent groups, are available in this release");
  }
  if (model.layers().empty() || model.layers_size() > kMostLayers) {
    throw math::Error("the model has {} layers, but it must have from 1 to {}", model.layers_size(),
                      kMostLayers);
  }
}

}  // namespace

Network::Network(paddle::ModelConfig& model, ParameterSet& parameters, DataProvider& provider,
                 int64_t batchSize, Purpose purpose, const math::DeviceTraits& device,
                 bool prefersSparseLibrary)
    : parts_(parameters, batchSize),
      purpose_(purpose),
      prefersSparseLibrary_(prefersSparseLibrary) {
  checkModel(model);
  parts_.isTraining = purpose == Purpose::kTraining;
  parts_.cutsLongGroups = !device.isHost;
  declareSlots(model, provider);
  for (paddle::LayerConfig& config : *model.mutable_layers()) {
    const std::string origin = fmt::format("layer \"{}\"", config.name());
    within(origin, [&] { addLayer(model, config, origin); });
  }
  for (const std::string& name : model.output_layer_names()) {
    within("the model's outputs", [&] { addOutput(name); });
  }
  for (const auto& config : model.evaluators())
    evaluators_.push_back(makeEvaluator(parts_, config));

  LOG_IF(WARNING, parts_.isTraining && std::ranges::none_of(model.layers(), isCost))
      << "The model has no cost layer, so no parameter gets a gradient";

  std::vector<IdLimit> limits(parts_.slotTypes.size());
  for (const auto& [slot, limit] : parts_.idLimits) limits[slot] = limit;
  provider.limitIds(std::move(limits));
}

void Network::declareSlots(const paddle::ModelConfig& model, const DataProvider& provider) {
  parts_.slotNames.assign(model.input_layer_names().begin(), model.input_layer_names().end());
  parts_.slotTypes = provider.slotTypes();
  if (parts_.slotTypes.size() != parts_.slotNames.size()) {
    throw math::Error("the data has {} slots, but the model has {} inputs: {}",
                      parts_.slotTypes.size(), parts_.slotNames.size(),
                      fmt::join(parts_.slotNames, ", "));
  }
  for (const std::string& name : parts_.slotNames) {
    const auto layer = std::ranges::find(model.layers(), name, &paddle::LayerConfig::name);
    if (layer == model.layers().end() || layer->type() != "data") {
      throw math::Error("the model's input \"{}\" is not a data layer", name);
    }
  }
}

void Network::addLayer(const paddle::ModelConfig& model, paddle::LayerConfig& config,
                       const std::string& origin) {
  if (config.name().empty() || parts_.outputs.contains(config.name())) {
    throw math::Error("each layer needs a name of its own");
  }
  const LayerType type = findByName(layerTypes(), config.type(), "layer type");
  if (type.name == "data" && std::ranges::count(parts_.slotNames, config.name()) == 0) {
    parts_.outputs[config.name()] = nullptr;
    return;
  }
  LayerSetup setup(parts_, config);
  std::unique_ptr<Layer> layer = type.make(setup);
  setup.checkEverythingIsUsed();
  const bool passesGradientOn = setup.anythingNeedsGradient();
  auto finishing = finishingStages(setup, type);
  Signal& output = *setup.declaredOutput();
  stages_.push_back({origin, std::move(layer), passesGradientOn});
  for (auto& stage : finishing) stages_.push_back({origin, std::move(stage), output.needsGradient});
  output.readers = countReaders(model, config.name());
  parts_.outputs[config.name()] = &output;
}

void Network::addOutput(const std::string& name) {
  const Signal& signal = parts_.find(name);
  const bool hasIds = signal.kind == Signal::Kind::kIds;
  if (purpose_ != Purpose::kPredicting) {
    if (!hasIds) outputs_.push_back({&signal, schema().addTotal(signal.rows.extent)});
    return;
  }
  if (signal.kind == Signal::Kind::kSparse) {
    throw math::Error("sparse data, \"{}\", cannot be written as a prediction in this release",
                      name);
  }
  outputs_.push_back({&signal, schema().addResult(signal.rows.extent, hasIds ? 1 : signal.width)});
}

void Network::plan(BatchPlan& plan) const {
  for (const Stage& stage : stages_) stage.layer->plan(plan);
  for (const auto& [name, gradient] : parts_.rowGradients) gradient.plan(plan);
}

void Network::forward(Step& step) {
  if (prefersSparseLibrary_) step.preferSparseLibrary();
  for (const Stage& stage : stages_) {
    step.setOrigin(stage.origin);
    stage.layer->forward(step);
  }
  step.setOrigin("the model's outputs");
  for (const auto& [signal, result] : outputs_) {
    View rows = signal->kind == Signal::Kind::kIds ? step.ids(*signal) : step.value(*signal);
    if (purpose_ != Purpose::kPredicting && rows.columns > 1) {
      const View sums = step.scratch(signal->rows.extent, 1);
      step.launch(kernels::sumColumns, rows, assign(sums), rows, {});
      rows = sums;
    }
    step.keep(result, rows);
  }
  step.setOrigin("the evaluators");
  for (const auto& evaluator : evaluators_) evaluator->record(step);
}

void Network::backward(Step& step) {
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    if (!stage->runsBackward) continue;
    step.setOrigin(stage->origin);
    stage->layer->backward(step);
  }
}

double Network::cost(const BatchResults& results) const {
  double sum = 0;
  if (purpose_ == Purpose::kPredicting) return sum;
  for (const Output& output : outputs_) sum += results.total(output.result);
  return sum;
}

void Network::deliverPredictions(const BatchResults& results, const PredictionSink& sink) const {
  std::vector<OutputRows> layers;
  std::vector<std::vector<int32_t>> ids(outputs_.size());
  for (const auto& [signal, result] : outputs_) {
    const auto values = results.values(result);
    if (signal->kind != Signal::Kind::kIds) {
      layers.push_back({results.rows(result), signal->width, values, {}});
      continue;
    }
    std::vector<int32_t>& own = ids[layers.size()];
    for (const float bits : values) own.push_back(std::bit_cast<int32_t>(bits));
    layers.push_back({results.rows(result), 1, {}, own});
  }
  sink(layers);
}

}  // namespace gserver
