#pragma once

#include "proto/ModelConfig.pb.h"

namespace gserver {

bool isCost(const paddle::LayerConfig& layer);

// Fills in the lists that hand-written text may leave out. The inputs are then the data layers,
// in order, and the outputs are the cost layers, or without any the last layer.
void inferInputsAndOutputs(paddle::ModelConfig& model);

}  // namespace gserver
