#pragma once

#include "benchmarks/layers/cases.h"
#include "benchmarks/layers/meter.h"
#include "math/thread_pool.h"

namespace benchmarks {

struct PassTime {
  double seconds = 0;  // 0 if the layer has no such pass
  double boundSeconds = 0;
  bool isBoundByMemory = true;
};

struct LayerTimes {
  PassTime forward;
  PassTime backward;  // with the update of a table's rows, in which their gradient is summed
};

// Trains on one batch, and so throws if the case is not a valid model.
void tryCase(const Case& test, const Scale& scale, math::Device& device, math::ThreadPool& pool);

LayerTimes timeCase(const Case& test, const Scale& scale, Meter& meter, math::ThreadPool& pool);

}  // namespace benchmarks
