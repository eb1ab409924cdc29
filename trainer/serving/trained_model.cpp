#include "trainer/serving/trained_model.h"

#include "gserver/model_ends.h"
#include "gserver/model_parts.h"
#include "math/error.h"

namespace trainer {

using gserver::Entity;

Names predictionLayers(const paddle::ModelConfig& model, const paddle::ServingConfig& serving) {
  Names names(serving.prediction_layers().begin(), serving.prediction_layers().end());
  if (!names.empty()) return names;
  for (const std::string& output : model.output_layer_names()) {
    const paddle::LayerConfig& layer = gserver::layerNamed(model, output);
    const bool isCost = gserver::isCost(layer) && !layer.inputs().empty();
    const std::string& name = isCost ? layer.inputs(0).input_layer_name() : output;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (names.empty()) throw math::Error("the model has no layers");
  return names;
}

TrainedModel::Part& TrainedModel::partFor(const Names& layers) {
  if (const auto known = parts_.find(layers); known != parts_.end()) return known->second;
  Part part;
  part.config = gserver::partFor(machine().model(), layers);
  part.inputs = gserver::inputsOf(part.config);
  for (const std::string& input : part.inputs) {
    if (features_) part.sources.push_back(features_->sources(input));
  }
  return parts_[layers] = std::move(part);
}

Predictor& TrainedModel::featurePredictor(const Names& layers) {
  Part& part = partFor(layers);
  std::unique_ptr<Predictor>& predictor = part.predictors[{}];
  if (!predictor) {
    predictor = std::make_unique<Predictor>(
        place_, part.config, std::make_unique<FeatureSamples>(features(), part.inputs));
  }
  return *predictor;
}

std::vector<Output> TrainedModel::predict(const Names& layers, Columns columns, RowRange rows) {
  if (!features_) return predictInputs(partFor(layers), columns, rows);
  Predictor& predictor = featurePredictor(layers);
  predictor.samples().take(columns, rows);
  return predictor.run();
}

std::vector<Output> TrainedModel::predictInputs(Part& part, Columns columns, RowRange rows) {
  const gserver::ParsedFile request = gserver::describeRequest(columns);
  std::vector<gserver::GivenColumn> bySlot;
  for (const std::string& input : part.inputs) bySlot.push_back(columns[request.require(input)]);
  if (rows.count == 0) return blankOutputs(part.config);  // empty columns have no telling types
  std::vector<gserver::SlotType> types;
  std::vector<int> key;
  for (const std::string& input : part.inputs) {
    const auto size = static_cast<int64_t>(gserver::layerNamed(part.config, input).size());
    const auto& type = types.emplace_back(InputSamples::typeOf(bySlot[types.size()], size));
    key.insert(key.end(), {static_cast<int>(type.kind), static_cast<int>(type.level)});
  }
  std::unique_ptr<Predictor>& predictor = part.predictors[key];
  if (!predictor) {
    try {
      predictor = std::make_unique<Predictor>(place_, part.config,
                                              std::make_unique<InputSamples>(part.inputs, types));
    } catch (const math::MachineError&) {
      throw;
    } catch (const math::Error& error) {
      throw math::Error(
          "{}\nIntegers are taken for ids, and lists of them for sequences. Give a dense row as "
          "floating-point numbers, and mark a sparse one: in Python, make it a set or a dict",
          error.what());
    }
  }
  predictor->samples().take(bySlot, rows);
  return predictor->run();
}

std::vector<Output> TrainedModel::predict(const Names& layers, const gserver::ParsedFiles& files,
                                          std::span<const FeatureSamples::BlockRows> blocks) {
  Predictor& predictor = featurePredictor(layers);
  dynamic_cast<FeatureSamples&>(predictor.samples()).take(files, blocks, pool());
  return predictor.run();
}

Output TrainedModel::rowsOf(const std::string& layer, std::span<const gserver::UserItem> pairs) {
  const Part& part = partFor({layer});
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    if (!part.sources[i].other) continue;
    throw math::Error("feature {} needs more of a row than its user and item",
                      gserver::shown(part.inputs[i]));
  }
  std::vector<gserver::Cell> room;
  Output output =
      std::move(predict({layer}, features().columnsOf(pairs, room), {0, pairs.size()}).front());
  if (!output.sequenceStarts.empty() || !output.ids.empty()) {
    throw math::Error("layer \"{}\" must give one row of values for each user and item", layer);
  }
  return output;
}

Output TrainedModel::rowsOf(const std::string& layer, Entity entity,
                            std::span<const int32_t> numbers) {
  const bool ofUsers = entity == Entity::kUser;
  const Part& part = partFor({layer});
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    if (ofUsers ? part.sources[i].item : part.sources[i].user) {
      throw math::Error("layer \"{}\" is the {}'s vector, so it cannot depend on the {}'s \"{}\"",
                        layer, ofUsers ? "user" : "item", ofUsers ? "item" : "user",
                        part.inputs[i]);
    }
  }
  std::vector<gserver::UserItem> pairs(numbers.size());
  for (size_t i = 0; i < pairs.size(); ++i) (ofUsers ? pairs[i].user : pairs[i].item) = numbers[i];
  return rowsOf(layer, pairs);
}

}  // namespace trainer
