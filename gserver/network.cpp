#include "gserver/network.h"

#include <glog/logging.h>

#include "gserver/cluster/sharing.h"
#include "gserver/config_errors.h"
#include "gserver/engine/model_outline.h"
#include "gserver/model_ends.h"

namespace gserver {

Network::Network(paddle::ModelConfig& model, ParameterSet& parameters, DataProvider& provider,
                 int64_t batchSize, Purpose purpose, const math::DeviceTraits& device,
                 bool prefersSparseLibrary, bool carriesStates, RowMerging merging)
    : parts_(parameters, batchSize),
      purpose_(purpose),
      prefersSparseLibrary_(prefersSparseLibrary) {
  const ModelOutline outline(model);
  parts_.carriesStates = carriesStates;
  parts_.isTraining = purpose == Purpose::kTraining;
  parts_.isOnGpu = !device.isHost;
  if (parameters.ranks() != nullptr) sharing_ = std::make_unique<Sharing>(parts_);
  declareSlots(model, provider);
  repeatedRows_.addLayers(outline, merging, device.isHost);
  for (const std::string& name : model.output_layer_names()) {
    within("the model's outputs", [&] { addOutput(name); });
  }
  for (const auto* config : outline.evaluators()) {
    evaluators_.push_back(makeEvaluator(parts_, *config));
  }
  if (sharing_) sharing_->close();

  LOG_IF(WARNING, parts_.isTraining && std::ranges::none_of(model.layers(), isCost))
      << "The model has no cost layer, so no parameter gets a gradient";

  std::vector<IdLimit> limits(parts_.slotTypes.size());
  for (const auto& [slot, limit] : parts_.idLimits) limits[slot] = limit;
  provider.limitIds(std::move(limits));
}

Network::~Network() = default;

const RowGradients& Network::rowGradients() const {
  return sharing_ ? sharing_->tables().shardGradients() : parts_.rowGradients;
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

const Signal* Network::outputOf(const std::string& layer) {
  repeatedRows_.provideAllRows(layer);
  const auto found = parts_.outputs.find(layer);
  return found != parts_.outputs.end() ? found->second : nullptr;
}

void Network::addOutput(const std::string& name) {
  const Signal& signal = parts_.find(name).preferringValues();
  if (purpose_ == Purpose::kPredicting) {
    predicted_.emplace_back(schema(), signal);
  } else if (signal.kind != Signal::Kind::kIds) {
    outputs_.push_back({&signal, schema().addTotal(signal.rows.extent)});
  } else if (const Signal* scores = signal.companion) {
    // The original ends the log-probabilities of each generated result with a -1, and sums them.
    outputs_.push_back({scores, schema().addTotal(scores->rows.extent), -1});
  }
}

void Network::plan(BatchPlan& plan) const {
  layers_.plan(plan);
  for (const auto& [name, gradient] : parts_.rowGradients) gradient.plan(plan);
}

void Network::forward(Step& step) {
  if (prefersSparseLibrary_) step.preferSparseLibrary();
  if (sharing_) sharing_->tables().recordFetching(step);
  layers_.forward(step);
  step.setOrigin("the model's outputs");
  for (const auto& [signal, result, offset] : outputs_) {
    View rows = step.value(*signal);
    if (rows.columns > 1) {
      const View sums = step.scratch(signal->rows.extent, 1);
      step.launch(kernels::sumColumns, rows, assign(sums), rows, {});
      rows = sums;
    }
    step.keep(result, rows);
  }
  for (const PredictedOutput& output : predicted_) output.record(step);
  step.setOrigin("the evaluators");
  for (const auto& evaluator : evaluators_) evaluator->record(step);
}

void Network::backward(Step& step, const LayerStack::Visitor& beforeLayer) {
  layers_.backward(step, beforeLayer);
  step.setOrigin("the evaluators");
  for (const auto& evaluator : evaluators_) evaluator->recordGradients(step);
  if (sharing_) sharing_->recordGradients(step);
}

void Network::inspect(const BatchResults& results) {
  layers_.inspect(results);
  for (const auto& evaluator : evaluators_) evaluator->inspect(results);
}

void Network::finishTrainingPass() {
  layers_.finishTrainingPass();
  if (sharing_) sharing_->logTraffic();
}

double Network::cost(const BatchResults& results) const {
  double sum = 0;
  for (const auto& [signal, result, offset] : outputs_) {
    sum += results.total(result) + offset * static_cast<double>(results.rows(result));
  }
  return sum;
}

void Network::deliverPredictions(const BatchResults& results, const PredictionSink& sink) const {
  std::vector<OutputRows> layers;
  std::vector<PredictedOutput::Storage> storage(predicted_.size());
  for (const PredictedOutput& output : predicted_) {
    layers.push_back(output.read(results, storage[layers.size()]));
  }
  sink(layers);
}

}  // namespace gserver
