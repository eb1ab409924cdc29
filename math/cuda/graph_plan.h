#pragma once

#include <memory>
#include <set>
#include <vector>

#include "math/cuda/nodes.h"

namespace math::cuda {

struct PlannedNode {
  std::unique_ptr<Node> node;

  std::set<size_t> after;  // earlier nodes
};

// Turns waves into as few nodes as it can: the chains of a wave share a launch, and a bias
// with or without a ReLU becomes the epilogue of its product. Products wait only for what they
// read.
std::vector<PlannedNode> planGraph(Context& context, std::vector<Wave> waves, const Buffer* feed);

}  // namespace math::cuda
