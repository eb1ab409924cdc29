#pragma once

#include <memory>

#include "math/convolution.h"
#include "math/cpu/cpu_task.h"

namespace math {

// Each part takes its own rows of the batch.
std::unique_ptr<CpuTask> makeConvolutionTask(const Convolution& convolution);

}  // namespace math
