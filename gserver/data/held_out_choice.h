#pragma once

#include <cmath>
#include <cstdint>

#include "gserver/random.h"

namespace gserver {

// Chooses a fraction of some numbered rows. They are cut into runs, each of which gives one. So
// even a small file gives its share, and rows that are appended change no earlier choice.
struct HeldOutChoice {
  double fraction = 0;
  uint64_t seed = 0;

  int64_t startOf(int64_t run) const {
    return std::llround(std::ceil(static_cast<double>(run) / fraction));
  }
  int64_t runOf(int64_t row) const {
    const auto guess = static_cast<int64_t>(static_cast<double>(row) * fraction);
    return guess + int{startOf(guess + 1) <= row} - int{startOf(guess) > row};
  }
  int64_t chosenIn(int64_t run) const {
    const int64_t start = startOf(run);
    const int64_t length = startOf(run + 1) - start;
    return length > 1 ? start + static_cast<int64_t>(randomBits(seed, run) % length) : start;
  }
  bool has(int64_t row) const { return chosenIn(runOf(row)) == row; }
};

}  // namespace gserver
