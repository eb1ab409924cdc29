#include "gserver/engine/layer_stack.h"

#include <algorithm>
#include <array>
#include <utility>

#include "gserver/config_errors.h"
#include "gserver/engine/model_outline.h"
#include "gserver/layer_setup.h"
#include "gserver/layers/finishing.h"
#include "gserver/layers/layer_types.h"
#include "gserver/layers/recurrent/group.h"

namespace gserver {
namespace {

constexpr auto kTypesOutOfScope = std::to_array<std::string_view>(
    {"conv3d", "deconv3d", "pool3d", "priorbox", "multibox_loss", "detection_output", "roi_pool",
     "mdlstmemory", "cross_entropy_over_beam"});

std::string originOf(const paddle::LayerConfig& config) {
  return fmt::format("layer \"{}\"", config.name());
}

LayerType typeOf(const paddle::LayerConfig& config) {
  if (std::ranges::count(kTypesOutOfScope, config.type()) > 0) {
    throw math::Error(
        "layer type \"{}\" is out of this trainer's scope: it has no 3-D or detection layers, "
        "mdlstmemory or cross_entropy_over_beam",
        config.type());
  }
  if (ModelOutline::isAgent(config)) throw math::Error("no recurrent group links to this agent");
  return findByName(layerTypes(), config.type(), "layer type");
}

}  // namespace

void LayerStack::addLayers(NetworkParts& network, const ModelOutline& outline,
                           const std::vector<paddle::LayerConfig*>& layers) {
  for (paddle::LayerConfig* config : layers) {
    const std::string& name = config->name();
    within(originOf(*config), [&] {
      if (config->type() == "recurrent_layer_group") {
        addGroup(network, *this, outline, outline.group(name));
      } else if (outline.isLink(name)) {
        network.find(name);  // its group has made it
      } else if (config->type() == "data" && std::ranges::count(network.slotNames, name) == 0) {
        network.outputs[name] = nullptr;
      } else {
        publish(network, outline, name, addLayer(network, *config, typeOf(*config)));
      }
    });
  }
}

Signal& LayerStack::addLayer(NetworkParts& network, paddle::LayerConfig& config,
                             const LayerType& type, const Maker& make) {
  LayerSetup setup(network, config);
  std::unique_ptr<Layer> layer = make ? make(setup) : type.make(setup);
  setup.checkEverythingIsUsed();
  const bool passesGradientOn = setup.anythingNeedsGradient();
  auto finishing = finishingStages(setup, type);
  Signal& output = *setup.declaredOutput();
  add(originOf(config), std::move(layer), passesGradientOn);
  for (auto& stage : finishing) add(originOf(config), std::move(stage), output.needsGradient);
  return output;
}

void LayerStack::add(std::string origin, std::unique_ptr<Layer> layer, bool runsBackward) {
  stages_.push_back({std::move(origin), std::move(layer), runsBackward});
}

void LayerStack::publish(NetworkParts& network, const ModelOutline& outline,
                         const std::string& name, Signal& output) {
  output.name = name;
  output.readers = outline.readers(name);
  network.outputs[name] = &output;
  stages_.back().outputs.push_back(&output);
}

bool LayerStack::runsBackward() const { return std::ranges::any_of(stages_, &Stage::runsBackward); }

void LayerStack::plan(BatchPlan& plan) const {
  for (const Stage& stage : stages_) within(stage.origin, [&] { stage.layer->plan(plan); });
}

void LayerStack::forward(Step& step) {
  for (const Stage& stage : stages_) {
    step.setOrigin(stage.origin);
    stage.layer->forward(step);
  }
}

void LayerStack::backward(Step& step, const Visitor& beforeLayer) {
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    step.setOrigin(stage->origin);
    if (beforeLayer) {
      for (const Signal* output : stage->outputs) beforeLayer(*output);
    }
    if (stage->runsBackward) stage->layer->backward(step);
  }
}

void LayerStack::inspect(const BatchResults& results) {
  for (const Stage& stage : stages_) within(stage.origin, [&] { stage.layer->inspect(results); });
}

void LayerStack::finishTrainingPass() {
  for (const Stage& stage : stages_) stage.layer->finishTrainingPass();
}

}  // namespace gserver
