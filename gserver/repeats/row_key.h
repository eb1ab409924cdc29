#pragma once

#include <compare>  // IWYU pragma: keep
#include <vector>

namespace gserver {

// What tells one row from another: the contents of some slots, for whole samples or for the single
// steps of one sequence slot. With no slots, every row of the batch is kept.
struct RowKey {
  std::vector<int> slots;  // ascending
  bool isOfSteps = false;

  bool merges() const { return !slots.empty(); }
  auto operator<=>(const RowKey&) const = default;
};

// What a signal has a row for: each sample, or each step of the sequence slot of this number.
using Grain = int;
inline constexpr Grain kSampleGrain = -1;
inline constexpr Grain kOtherGrain = -2;

}  // namespace gserver
