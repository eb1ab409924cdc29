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
// With shared_biases, the bias has bias_size values, or else num_filters.
namespace gserver {

struct Activation {
  std::string_view name;
  decltype(kernels::linearForward) forward;
  decltype(kernels::linearBackward) backward;
  bool needsInput = false;  // its derivative cannot be told from its output
};

// An activation that looks beyond one row. Its stage works in place, on y and on y's gradient.
struct SpanActivation {
  std::string_view name;
  std::unique_ptr<Layer> (*make)(LayerSetup& setup, const Signal& y);
};

std::span<const Activation> activations();
std::vector<SpanActivation> sequenceActivations();
bool isLinear(const paddle::LayerConfig& config);

using Stages = std::vector<std::unique_ptr<Layer>>;

// The stages as one.
std::unique_ptr<Layer> inTurn(Stages stages);

// The stages that add a bias, which may be null, to y and activate it. A bias with fewer values
// than y has columns gives each to a block of them.
Stages activationStages(LayerSetup& setup, const Signal& y, const Parameter* bias,
                        std::string_view activation);

// The stages that follow the layer that `setup` built. Afterwards its declared output is y.
Stages finishingStages(LayerSetup& setup, const LayerType& type);

}  // namespace gserver
