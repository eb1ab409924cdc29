#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace gserver {

// One output layer's rows for one batch: `values` (rows * width) or else `ids` (one for each row).
struct OutputRows {
  int64_t rows = 0;
  int64_t width = 0;
  std::span<const float> values;
  std::span<const int32_t> ids;
};
using PredictionSink = std::function<void(std::span<const OutputRows> outputLayers)>;

}  // namespace gserver
