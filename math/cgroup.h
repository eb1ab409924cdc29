#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace math {

// The tightest limits that this process's control groups (version 1 or 2) or their ancestors set.
// Batch schedulers and containers confine jobs in this way. `root` holds proc/ and sys/.
std::optional<int> cgroupCoreLimit(const std::filesystem::path& root = "/");
std::optional<int64_t> cgroupMemoryLimit(const std::filesystem::path& root = "/");

}  // namespace math
