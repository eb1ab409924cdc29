#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gserver {

struct Figure {
  std::string name;
  double value;
};

// What one evaluator has found.
struct Reading {
  std::string text;             // as it stands on a log line
  std::vector<Figure> metrics;  // unrounded: under the evaluator's name, or `name.part` if several
};

// What a run of batches came to.
struct Summary {
  int64_t batches = 0;
  int64_t samples = 0;
  double cost = 0;                   // summed over the samples
  std::string evaluators;            // each evaluator's text, followed by one space
  std::vector<Figure> metrics = {};  // of all their readings

  double averageCost() const { return samples > 0 ? cost / static_cast<double>(samples) : 0; }
  // "cost", then each `name=number` of the evaluators, as precise as a log line shows it.
  std::vector<Figure> figures() const;
};

}  // namespace gserver
