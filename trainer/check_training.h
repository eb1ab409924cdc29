#pragma once

#include <string>
#include <vector>

#include "math/device.h"
#include "math/thread_pool.h"

namespace trainer {

struct TrialResult {
  struct Parameter {
    std::string name;
    std::vector<float> before, after;
  };
  std::vector<double> passCosts;
  std::vector<Parameter> parameters;
};

// Trains a small network with sparse inputs, the same on every device. It throws a math::Error if
// the cost does not fall.
TrialResult runTrial(math::Device& device, math::ThreadPool& pool);

// Throws a math::Error if the results differ by more than that precision's rounding explains.
void compareTrials(const TrialResult& result, const TrialResult& onCpu, math::Precision precision);

}  // namespace trainer
