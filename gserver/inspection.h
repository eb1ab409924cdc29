#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

// Figures from inside a training step, for diagnostic logs.
namespace gserver {

struct InspectionOptions {
  int gradientPeriod = 0;  // parameters are measured in the batches that it divides; 0 for never
  bool layerOutputs = false;
  bool errorClipping = false;

  bool asksForAny() const { return gradientPeriod > 0 || layerOutputs || errorClipping; }
};

// How some numbers are distributed.
struct Spread {
  void add(std::span<const float> numbers);

  double mean() const { return count > 0 ? sum / count : 0; }
  double meanMagnitude() const { return count > 0 ? sumOfMagnitudes / count : 0; }
  double deviation() const;

  double count = 0;
  double sum = 0;
  double sumOfMagnitudes = 0;
  double sumOfSquares = 0;
  float least = std::numeric_limits<float>::infinity();
  float most = -std::numeric_limits<float>::infinity();
  float greatestMagnitude = 0;
};

struct Inspection {
  struct Reading {
    std::string name;
    Spread spread;
    float clip = 0;  // the threshold that a gradient is then clipped to; 0 for none

    bool isClipped() const { return clip > 0 && spread.greatestMagnitude > clip; }
  };

  std::vector<Reading> outputs;
  std::vector<Reading> errors;     // the gradients of the layers that clip theirs
  std::vector<Reading> gradients;  // of the trained parameters
  std::vector<Spread> values;      // of the same, after the update
};

}  // namespace gserver
