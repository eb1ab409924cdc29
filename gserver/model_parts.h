#pragma once

#include <string>
#include <vector>

#include "proto/ModelConfig.pb.h"

namespace gserver {

// The layers and inputs that `outputs` depend on, with no evaluators.
paddle::ModelConfig partFor(const paddle::ModelConfig& model,
                            const std::vector<std::string>& outputs);

// Without the layers that neither an output nor an evaluator depends on. All inputs stay.
paddle::ModelConfig partForTraining(const paddle::ModelConfig& model);

}  // namespace gserver
