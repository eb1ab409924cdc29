#include "math/cgroup.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

namespace math {
namespace {

// `parse` gives no value for "max" or a missing file.
template <class Parse>
std::optional<int64_t> tightestLimit(const char* fileName, const Parse& parse) {
  std::ifstream membership("/proc/self/cgroup");
  std::string line;
  while (std::getline(membership, line) && !line.starts_with("0::/")) {
  }
  if (!line.starts_with("0::/")) return std::nullopt;
  std::optional<int64_t> tightest;
  for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
    std::ifstream file("/sys/fs/cgroup" / group / fileName);
    if (const std::optional<int64_t> limit = parse(file)) {
      tightest = std::min(*limit, tightest.value_or(*limit));
    }
    if (group.empty()) return tightest;
  }
}

}  // namespace

std::optional<int> cgroupCoreLimit() {
  return tightestLimit("cpu.max", [](std::istream& file) -> std::optional<int64_t> {
    int64_t quota = 0;
    int64_t period = 0;
    if (!(file >> quota >> period) || period <= 0) return std::nullopt;
    return (quota + period - 1) / period;
  });
}

std::optional<int64_t> cgroupMemoryLimit() {
  return tightestLimit("memory.max", [](std::istream& file) -> std::optional<int64_t> {
    int64_t bytes = 0;
    return file >> bytes ? std::optional(bytes) : std::nullopt;
  });
}

}  // namespace math
