#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gserver {

struct Figure {
  std::string name;
  double value;
};

// What a run of batches came to.
struct Summary {
  int64_t batches = 0;
  int64_t samples = 0;
  double cost = 0;                      // summed over the samples
  std::string evaluators;               // each evaluator's text, followed by one space
  std::vector<std::string> texts = {};  // the same, one by one

  double averageCost() const { return samples > 0 ? cost / static_cast<double>(samples) : 0; }
  // "cost", then each `name=number` of the evaluators, as precise as a log line shows it.
  std::vector<Figure> figures() const;
};

}  // namespace gserver
