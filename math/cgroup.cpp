#include "math/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>

namespace math {
namespace {

namespace fs = std::filesystem;

// The positive number at `position`. "max", -1 and a missing file all mean that there is no limit.
std::optional<int64_t> numberIn(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int i = 0; i <= position; ++i) file >> number;
  return file && number > 0 ? std::optional(number) : std::nullopt;
}

// A line of /proc/self/cgroup is "id:controllers:/group". Version 2 names no controller, and
// version 1 mounts each at a folder of its name.
template <class LimitOf>
std::optional<int64_t> tightestLimit(const fs::path& root, const std::string& controller,
                                     const LimitOf& limitOf) {
  std::ifstream membership(root / "proc/self/cgroup");
  std::optional<int64_t> tightest;
  std::string id, controllers, place;
  while (std::getline(membership, id, ':') && std::getline(membership, controllers, ':') &&
         std::getline(membership, place)) {
    const bool isVersion2 = controllers.empty();
    const bool hasController =
        ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!isVersion2 && !hasController) continue;
    const fs::path mount = root / "sys/fs/cgroup" / (isVersion2 ? "" : controller);
    for (fs::path group = fs::path(place).relative_path();; group = group.parent_path()) {
      if (const std::optional<int64_t> limit = limitOf(mount / group, isVersion2)) {
        tightest = std::min(*limit, tightest.value_or(*limit));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace

std::optional<int> cgroupCoreLimit(const fs::path& root) {
  return tightestLimit(root, "cpu", [](const fs::path& group, bool isVersion2) {
    const auto quota = numberIn(group / (isVersion2 ? "cpu.max" : "cpu.cfs_quota_us"));
    const auto period =
        isVersion2 ? numberIn(group / "cpu.max", 1) : numberIn(group / "cpu.cfs_period_us");
    return quota && period ? std::optional((*quota - 1) / *period + 1) : std::nullopt;
  });
}

std::optional<int64_t> cgroupMemoryLimit(const fs::path& root) {
  // Version 1 writes the largest multiple of a page for "no limit".
  constexpr int64_t kNoLimit = int64_t{1} << 62;
  return tightestLimit(root, "memory", [](const fs::path& group, bool isVersion2) {
    const auto bytes = numberIn(group / (isVersion2 ? "memory.max" : "memory.limit_in_bytes"));
    return bytes && *bytes < kNoLimit ? bytes : std::nullopt;
  });
}

}  // namespace math
