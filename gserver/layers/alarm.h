#pragma once

#include "gserver/step.h"

namespace gserver {

// Tells the host, some batches later, of values that a layer cannot take.
class Alarm {
 public:
  Alarm(Schema& schema, Extent rows) : count_(schema.addTotal(rows)) {}

  // It goes off unless low < x < high. A NaN is left for the cost to show.
  void watch(Step& step, const View& x, float low, float high) const;
  bool wentOff(const BatchResults& results) const { return results.total(count_) > 0; }

 private:
  Result count_;
};

}  // namespace gserver
