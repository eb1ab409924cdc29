#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>

#include "math/cluster/communicator.h"

namespace math {

// The first rank whose bytes are not rank 0's. All ranks get the same answer.
inline std::optional<int> firstToDiffer(Communicator& ranks, std::string_view bytes) {
  if (ranks.size() == 1) return std::nullopt;
  const std::vector<size_t> hashes = ranks.fromEach(std::hash<std::string_view>()(bytes));
  const auto last = std::ranges::adjacent_find(hashes, std::not_equal_to());
  if (last == hashes.end()) return std::nullopt;
  return static_cast<int>(last - hashes.begin()) + 1;
}

}  // namespace math
