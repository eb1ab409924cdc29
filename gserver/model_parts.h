#pragma once

#include <string>
#include <vector>

#include "proto/ModelConfig.pb.h"

namespace gserver {

// Throws an Error if there is none.
const paddle::LayerConfig& layerNamed(const paddle::ModelConfig& model, const std::string& name);

inline std::vector<std::string> inputsOf(const paddle::ModelConfig& model) {
  return {model.input_layer_names().begin(), model.input_layer_names().end()};
}

// The layers and inputs that `outputs` depend on, with no evaluators.
paddle::ModelConfig partFor(const paddle::ModelConfig& model,
                            const std::vector<std::string>& outputs);

// Without the layers that neither an output nor an evaluator depends on. All inputs stay.
paddle::ModelConfig partForTraining(const paddle::ModelConfig& model);

}  // namespace gserver
