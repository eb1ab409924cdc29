#pragma once

#include <memory>
#include <vector>

#include "math/device.h"
#include "math/opencl/kernel_cache.h"
#include "math/operation.h"

namespace math::opencl {

// Every argument is set once, here, just as a CUDA graph freezes it.
std::unique_ptr<Program> compileQueued(const Context& context, KernelCache& kernels,
                                       const std::vector<Wave>& waves, Feed feed);

}  // namespace math::opencl
