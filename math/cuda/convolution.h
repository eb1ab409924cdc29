#pragma once

#include <memory>

#include "math/cuda/nodes.h"

namespace math::cuda {

// Makes the convolutions of one graph: by cuDNN where it has a repeatable algorithm, and else by
// shared kernels and dense products.
class ConvolutionNodes {
 public:
  // They share a workspace, so the operation is also made to follow the previous one.
  std::unique_ptr<Node> makeNode(Context& context, Operation& operation, const Buffer* feed);

  struct Shared;

 private:
  std::shared_ptr<Shared> shared_;
  int previous_ = -1;
};

}  // namespace math::cuda
