#pragma once

#include <memory>
#include <span>

#include "math/cluster/communicator.h"
#include "math/recorder.h"

namespace gserver {

// Adds up the ranks' gradients of the parameters that all of them hold.
class GradientSums {
 public:
  explicit GradientSums(math::Communicator& ranks) : ranks_(ranks) {}

  // Call after the backward pass. Each bucket's sum starts right behind the last operation that
  // adds to it, and goes on while the rest run.
  void recordStarts(math::Recorder& step, std::span<const math::View> buckets);
  void recordFinish(math::Recorder& step);

  int64_t bytesSent() const { return bytesSent_; }

 private:
  template <class Call>
  void record(math::Recorder& step, Call call);

  math::Communicator& ranks_;
  std::unique_ptr<math::DeviceSums> sums_;
  int64_t bytesSent_ = 0;
};

}  // namespace gserver
