#include "trainer/serving/trained_model.h"

#include "gserver/model_ends.h"
#include "math/error.h"

namespace trainer {

using gserver::Entity;

std::vector<std::string> TrainedModel::predictionLayers() const {
  std::vector<std::string> names(serving.prediction_layers().begin(),
                                 serving.prediction_layers().end());
  if (!names.empty()) return names;
  const paddle::ModelConfig& model = machine.model();
  for (const std::string& output : model.output_layer_names()) {
    const auto& layer = *std::ranges::find(model.layers(), output, &paddle::LayerConfig::name);
    const std::string& name = gserver::isCost(layer) ? layer.inputs(0).input_layer_name() : output;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

TrainedModel::Rows TrainedModel::rowsOf(const std::string& layer,
                                        std::span<const gserver::UserItem> pairs) const {
  Rows rows;
  const auto data = features.openPairs(pairs, machine.inputsFor({layer}), read);
  const auto collect = [&](std::span<const gserver::OutputRows> outputs) {
    const gserver::OutputRows& output = outputs.front();
    if (rows.width == 0) rows.values.reserve(pairs.size() * output.width);
    rows.width = output.width;
    rows.values.insert(rows.values.end(), output.values.begin(), output.values.end());
  };
  machine.predict(*data, {layer}, kBatchSize, collect)->run();
  if (rows.values.size() != pairs.size() * rows.width) {
    throw math::Error("layer \"{}\" must give one row of values for each user and item", layer);
  }
  return rows;
}

TrainedModel::Rows TrainedModel::rowsOf(const std::string& layer, Entity entity,
                                        std::span<const int32_t> numbers) const {
  const bool ofUsers = entity == Entity::kUser;
  for (const std::string& input : machine.inputsFor({layer})) {
    const gserver::FeatureSources sources = features.sources(input);
    if (ofUsers ? sources.item : sources.user) {
      throw math::Error("layer \"{}\" is the {}'s vector, so it cannot depend on the {}'s \"{}\"",
                        layer, ofUsers ? "user" : "item", ofUsers ? "item" : "user", input);
    }
  }
  std::vector<gserver::UserItem> pairs(numbers.size());
  for (size_t i = 0; i < pairs.size(); ++i) (ofUsers ? pairs[i].user : pairs[i].item) = numbers[i];
  return rowsOf(layer, pairs);
}

std::vector<int32_t> TrainedModel::described(Entity entity) const {
  std::vector<int32_t> numbers;
  for (int32_t number = 0; number < features.count(entity); ++number) {
    if (features.isDescribed(entity, number)) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace trainer
