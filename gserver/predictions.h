#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace gserver {

// One output layer's rows for one batch: rows * width `values`, or else as many `ids`. Sparse rows
// have `starts`, and for each entry an id, which is its column, and a value unless they are binary.
struct OutputRows {
  int64_t rows = 0;
  int64_t width = 0;
  std::span<const float> values;
  std::span<const int32_t> ids;
  std::span<const int32_t> starts = {};
  // Empty unless the rows form such sequences: each one's first row, then `rows`.
  std::span<const int32_t> sequenceStarts = {};
  std::span<const int32_t> subSequenceStarts = {};
  std::span<const float> scores = {};  // of a beam's ids, one for each sub-sequence
};
using PredictionSink = std::function<void(std::span<const OutputRows> outputLayers)>;

}  // namespace gserver
