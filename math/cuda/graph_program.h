#pragma once

#include <memory>
#include <vector>

#include "math/cuda/context.h"
#include "math/operation.h"

namespace math::cuda {

// The whole program becomes one CUDA graph.
std::unique_ptr<Program> compileGraph(Context& context, std::vector<Wave> waves, Feed feed);

}  // namespace math::cuda
