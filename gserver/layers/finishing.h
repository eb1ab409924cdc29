#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gserver/layer.h"

namespace paddle {
class LayerConfig;
}

// What any layer's config may add after the layer's own formula z:
//   forward    y = dropout(activation(z + bias))
//   backward   the gradient of y is first clipped to the error clipping threshold
namespace gserver {

struct Activation {
  std::string_view name;
  decltype(kernels::linearForward) forward;
  decltype(kernels::linearBackward) backward;
  bool needsInput = false;  // its derivative cannot be told from its output
};

std::span<const Activation> activations();
bool isLinear(const paddle::LayerConfig& config);

// The stages that follow the layer that `setup` built. Afterwards its declared output is y.
std::vector<std::unique_ptr<Layer>> finishingStages(LayerSetup& setup, const LayerType& type);

}  // namespace gserver
