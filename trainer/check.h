#pragma once

#include <optional>

#include "math/discovery/select_device.h"

namespace trainer {

// `paddle check`: lists and tests the CPU and every GPU on standard output, and returns the exit
// status. Without a request it keeps to the CPU and loads no GPU library.
int runCheck(const std::optional<math::GpuRequest>& request, int threads);

}  // namespace trainer
