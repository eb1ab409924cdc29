#pragma once

#include <vector>

#include "gserver/predictions.h"
#include "gserver/step.h"

namespace gserver {

// Brings a signal's rows to the host.
class PredictedOutput {
 public:
  // For what cannot be read in place.
  struct Storage {
    std::vector<float> values;
    std::vector<int32_t> ids;
    std::vector<int32_t> starts;
    std::vector<int32_t> sequenceStarts;
    std::vector<int32_t> subSequenceStarts;
  };

  PredictedOutput(Schema& schema, const Signal& signal);

  void record(Step& step) const;
  OutputRows read(const BatchResults& results, Storage& storage) const;

 private:
  OutputRows readRows(const BatchResults& results, Storage& storage) const;

  const Signal* signal_;
  Result values_ = Result::kNone;
  Result ids_ = Result::kNone;
  Result starts_ = Result::kNone;
  Result sequenceStarts_ = Result::kNone;
  Result subSequenceStarts_ = Result::kNone;
  Result scores_ = Result::kNone;
  Result liveColumns_ = Result::kNone;  // only its row count is used
};

}  // namespace gserver
