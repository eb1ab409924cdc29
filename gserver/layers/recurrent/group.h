#pragma once

#include "gserver/engine/layer_stack.h"
#include "gserver/engine/model_outline.h"

namespace gserver {

// Adds a recurrent group's stages to `stack`, and its outputs to `network`.
void addGroup(NetworkParts& network, LayerStack& stack, const ModelOutline& outline,
              const ModelOutline::Group& group);

}  // namespace gserver
