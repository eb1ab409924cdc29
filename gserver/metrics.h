#pragma once

#include <cstdint>
#include <string>

namespace gserver {

// What a run of batches came to.
struct Summary {
  int64_t batches = 0;
  int64_t samples = 0;
  double cost = 0;         // summed over the samples
  std::string evaluators;  // each evaluator's text, followed by one space

  double averageCost() const { return samples > 0 ? cost / static_cast<double>(samples) : 0; }
};

}  // namespace gserver
