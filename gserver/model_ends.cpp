#include "gserver/model_ends.h"

#include <algorithm>

#include "gserver/layers/layer_types.h"

namespace gserver {

bool isCost(const paddle::LayerConfig& layer) {
  return std::ranges::any_of(layerTypes(), [&](const LayerType& type) {
    return type.name == layer.type() && type.trait == LayerType::kCost;
  });
}

void inferInputsAndOutputs(paddle::ModelConfig& model) {
  const bool findsInputs = model.input_layer_names().empty();
  const bool findsOutputs = model.output_layer_names().empty();
  for (const auto& layer : model.layers()) {
    if (findsInputs && layer.type() == "data") model.add_input_layer_names(layer.name());
    if (findsOutputs && isCost(layer)) model.add_output_layer_names(layer.name());
  }
  if (model.output_layer_names().empty() && !model.layers().empty()) {
    model.add_output_layer_names(model.layers().rbegin()->name());
  }
}

}  // namespace gserver
