#include "gserver/engine/model_outline.h"

#include <algorithm>

#include "gserver/config_errors.h"

namespace gserver {
namespace {

constexpr int kMostLayers = 10000;
constexpr int kDeepestNesting = 8;

void checkModel(const paddle::ModelConfig& model) {
  if ((model.type() != "nn" && model.type() != "recurrent_nn") || model.has_external_config()) {
    throw math::Error(R"(only models of type "nn" and "recurrent_nn" are available)");
  }
  if (model.layers().empty() || model.layers_size() > kMostLayers) {
    throw math::Error("the model has {} layers, but it must have from 1 to {}", model.layers_size(),
                      kMostLayers);
  }
  if (std::ranges::count(model.sub_models(), false,
                         &ModelOutline::Group::is_recurrent_layer_group) > 1) {
    throw math::Error("every sub-model but the root must be a recurrent group");
  }
}

}  // namespace

ModelOutline::ModelOutline(paddle::ModelConfig& model) : model_(model) {
  checkModel(model);
  for (paddle::LayerConfig& config : *model.mutable_layers()) {
    if (config.name().empty() || !layers_.emplace(config.name(), &config).second) {
      throw math::Error("layer \"{}\": each layer needs a name of its own", config.name());
    }
    for (const auto& input : config.inputs()) ++reads_[input.input_layer_name()];
  }
  for (const auto& evaluator : model.evaluators()) {
    evaluated_.insert(evaluator.input_layers().begin(), evaluator.input_layers().end());
  }
  for (const Group& each : model.sub_models()) {
    if (!each.is_recurrent_layer_group()) continue;
    for (const std::string& name : each.layer_names()) {
      if (layer(name).type() == "data" && std::ranges::count(model.input_layer_names(), name) > 0) {
        throw math::Error("data layer \"{}\" must be made outside its recurrent group", name);
      }
      if (homes_.emplace(name, &each).second) continue;
      throw math::Error("layer \"{}\" is listed twice in recurrent groups", name);
    }
  }
  members_[nullptr];
  for (const Group& each : model.sub_models()) {
    if (!each.is_recurrent_layer_group()) continue;
    within(fmt::format("recurrent group \"{}\"", each.name()), [&] { addGroup(each); });
  }
  for (auto& config : *model.mutable_layers()) members_[homeOf(config.name())].push_back(&config);
}

void ModelOutline::addGroup(const Group& group) {
  if (layer(group.name()).type() != "recurrent_layer_group" ||
      !groups_.emplace(group.name(), &group).second) {
    throw math::Error("it needs one layer of type recurrent_layer_group, and a name of its own");
  }
  int depth = 0;
  for (const Group* around = &group; around != nullptr; around = homeOf(around->name())) {
    if (++depth > kDeepestNesting)
      throw math::Error("groups nest {} deep at most", kDeepestNesting);
  }
  members_[&group];
  // Counting twice keeps a layer from being computed straight into a reader's columns.
  for (const auto& link : group.in_links()) {
    addLink(link.link_name(), &group);
    reads_[link.layer_name()] += 2;
  }
  for (const auto& memory : group.memories()) {
    addLink(memory.link_name(), &group);
    reads_[memory.layer_name()] += 2;
    if (memory.has_boot_layer_name()) reads_[memory.boot_layer_name()] += 2;
  }
  for (const auto& link : group.out_links()) {
    addLink(link.link_name(), homeOf(group.name()));
    returned_.insert(link.layer_name());
  }
}

void ModelOutline::addLink(const std::string& name, const Group* home) {
  const paddle::LayerConfig& config = layer(name);
  if ((!isAgent(config) && config.type() != "data") || homeOf(name) != home ||
      !links_.insert(name).second) {
    throw math::Error("\"{}\" must be an agent on the right side of the group, with one link",
                      name);
  }
}

// Older configs put "sequence_" before the type.
bool ModelOutline::isAgent(const paddle::LayerConfig& layer) {
  std::string_view type = layer.type();
  if (constexpr std::string_view kPrefix = "sequence_"; type.starts_with(kPrefix)) {
    type.remove_prefix(kPrefix.size());
  }
  return type == "agent" || type == "scatter_agent" || type == "gather_agent";
}

paddle::LayerConfig& ModelOutline::layer(const std::string& name) const {
  const auto found = layers_.find(name);
  if (found == layers_.end()) throw math::Error("the model has no layer \"{}\"", name);
  return *found->second;
}

const ModelOutline::Group& ModelOutline::group(const std::string& name) const {
  const auto found = groups_.find(name);
  if (found == groups_.end()) throw math::Error("no sub-model describes this recurrent group");
  return *found->second;
}

const ModelOutline::Group* ModelOutline::homeOf(const std::string& name) const {
  const auto found = homes_.find(name);
  return found != homes_.end() ? found->second : nullptr;
}

const std::vector<paddle::LayerConfig*>& ModelOutline::layersOf(const Group* group) const {
  return members_.at(group);
}

int ModelOutline::readers(const std::string& name) const {
  const auto found = reads_.find(name);
  return (found != reads_.end() ? found->second : 0) + (returned_.contains(name) ? 2 : 0);
}

bool ModelOutline::isOutput(const std::string& name) const {
  return std::ranges::count(model_.output_layer_names(), name) > 0;
}

bool ModelOutline::hasGradientPrinted(const std::string& name) const {
  return std::ranges::any_of(model_.evaluators(), [&](const auto& evaluator) {
    return evaluator.type() == "gradient_printer" &&
           std::ranges::count(evaluator.input_layers(), name) > 0;
  });
}

std::vector<const paddle::EvaluatorConfig*> ModelOutline::evaluators() const {
  std::map<std::string, int> ranks;
  for (int i = 0; i < model_.sub_models_size(); ++i) {
    if (!model_.sub_models(i).is_recurrent_layer_group()) continue;
    for (const std::string& name : model_.sub_models(i).evaluator_names()) ranks[name] = i + 1;
  }
  std::vector<const paddle::EvaluatorConfig*> all;
  for (const auto& evaluator : model_.evaluators()) all.push_back(&evaluator);
  std::ranges::stable_sort(all, {}, [&](const auto* config) { return ranks[config->name()]; });
  return all;
}

}  // namespace gserver
