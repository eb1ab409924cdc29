#include "gserver/model_ends.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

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
  // A group's output stands for the layer that its step returns.
  std::map<std::string, std::string> returned;
  std::set<std::string> inGroups;
  for (const auto& group : model.sub_models()) {
    if (!group.is_recurrent_layer_group()) continue;
    inGroups.insert(group.layer_names().begin(), group.layer_names().end());
    for (const auto& link : group.out_links()) returned[link.link_name()] = link.layer_name();
  }
  std::set<std::string> costs;
  for (const auto& layer : model.layers()) {
    const auto source = returned.find(layer.name());
    const bool isReturned = source != returned.end();
    if (isReturned ? costs.contains(source->second) : isCost(layer)) costs.insert(layer.name());
    if (inGroups.contains(layer.name())) continue;
    if (findsInputs && layer.type() == "data" && !isReturned)
      model.add_input_layer_names(layer.name());
    if (findsOutputs && costs.contains(layer.name())) model.add_output_layer_names(layer.name());
  }
  if (model.output_layer_names().empty() && !model.layers().empty()) {
    model.add_output_layer_names(model.layers().rbegin()->name());
  }
}

}  // namespace gserver
