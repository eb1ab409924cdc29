#pragma once

#include <cstdint>
#include <functional>

namespace paddle {
class OptimizationConfig;
}

namespace gserver {

// The learning rate, from the samples seen (the current batch included) and the pass.
using Schedule = std::function<double(int64_t samples, int64_t pass)>;

Schedule makeSchedule(const paddle::OptimizationConfig& settings);

}  // namespace gserver
