#pragma once

#include <cstdint>
#include <vector>

#include "gserver/predictions.h"

namespace trainer {

// A layer's rows for some samples: `width` values for each, or else as many ids.
struct Output {
  int64_t rows = 0;
  int64_t width = 0;
  std::vector<float> values;
  std::vector<int32_t> ids;
  // Empty unless the rows form such sequences: each one's first row, then `rows`.
  std::vector<int32_t> sequenceStarts;
  std::vector<int32_t> subSequenceStarts;

  gserver::OutputRows view() const {
    return {rows, width, values, ids, {}, sequenceStarts, subSequenceStarts};
  }
  // Adds dense rows, and widens the narrower ones with zeros.
  void append(const gserver::OutputRows& more);
};

}  // namespace trainer
