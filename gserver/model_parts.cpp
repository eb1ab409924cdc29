#include "gserver/model_parts.h"

#include <map>
#include <set>

#include "math/error.h"

namespace gserver {
namespace {

using Names = std::set<std::string>;

// What each layer reads. A recurrent group goes or stays as a whole.
std::multimap<std::string, std::string> dependencies(const paddle::ModelConfig& model) {
  std::multimap<std::string, std::string> reads;
  for (const auto& layer : model.layers()) {
    for (const auto& input : layer.inputs()) reads.emplace(layer.name(), input.input_layer_name());
  }
  for (const auto& group : model.sub_models()) {
    if (!group.is_recurrent_layer_group()) continue;
    for (const auto& link : group.out_links()) reads.emplace(link.link_name(), group.name());
    for (const auto& name : group.layer_names()) reads.emplace(group.name(), name);
    for (const auto& link : group.out_links()) reads.emplace(group.name(), link.link_name());
    for (const auto& link : group.in_links()) reads.emplace(group.name(), link.layer_name());
    for (const auto& memory : group.memories()) {
      if (memory.has_boot_layer_name()) reads.emplace(group.name(), memory.boot_layer_name());
    }
  }
  return reads;
}

Names ancestry(const paddle::ModelConfig& model, std::vector<std::string> pending) {
  const auto reads = dependencies(model);
  Names needed;
  while (!pending.empty()) {
    const auto [name, isNew] = needed.insert(std::move(pending.back()));
    pending.pop_back();
    if (!isNew) continue;
    for (auto [read, end] = reads.equal_range(*name); read != end; ++read) {
      pending.push_back(read->second);
    }
  }
  return needed;
}

template <class Field, class Test>
void eraseIf(Field& field, const Test& test) {
  field.erase(std::remove_if(field.begin(), field.end(), test), field.end());
}

paddle::ModelConfig keepOnly(paddle::ModelConfig model, const Names& needed) {
  const auto isSpare = [&](const std::string& name) { return !needed.contains(name); };
  eraseIf(*model.mutable_layers(), [&](const auto& layer) { return isSpare(layer.name()); });
  eraseIf(*model.mutable_input_layer_names(), isSpare);
  eraseIf(*model.mutable_sub_models(), [&](const auto& group) {
    return group.is_recurrent_layer_group() && isSpare(group.name());
  });
  for (auto& group : *model.mutable_sub_models()) eraseIf(*group.mutable_layer_names(), isSpare);
  return model;
}

}  // namespace

const paddle::LayerConfig& layerNamed(const paddle::ModelConfig& model, const std::string& name) {
  const auto layer = std::ranges::find(model.layers(), name, &paddle::LayerConfig::name);
  if (layer == model.layers().end()) throw math::Error("the model has no layer \"{}\"", name);
  return *layer;
}

paddle::ModelConfig partFor(const paddle::ModelConfig& model,
                            const std::vector<std::string>& outputs) {
  for (const std::string& name : outputs) layerNamed(model, name);
  paddle::ModelConfig part = keepOnly(model, ancestry(model, outputs));
  part.clear_evaluators();
  for (auto& group : *part.mutable_sub_models()) group.clear_evaluator_names();
  part.mutable_output_layer_names()->Assign(outputs.begin(), outputs.end());
  return part;
}

paddle::ModelConfig partForTraining(const paddle::ModelConfig& model) {
  std::vector<std::string> ends;
  const auto add = [&](const auto& names) { ends.insert(ends.end(), names.begin(), names.end()); };
  add(model.input_layer_names());
  add(model.output_layer_names());
  for (const auto& evaluator : model.evaluators()) add(evaluator.input_layers());
  return keepOnly(model, ancestry(model, ends));
}

}  // namespace gserver
