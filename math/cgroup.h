#pragma once

#include <cstdint>
#include <optional>

namespace math {

// The tightest limits that this process's control group (version 2) or its ancestors set.
// Batch schedulers and containers confine jobs in this way.
std::optional<int> cgroupCoreLimit();
std::optional<int64_t> cgroupMemoryLimit();

}  // namespace math
