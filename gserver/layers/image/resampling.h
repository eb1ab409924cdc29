#pragma once

#include <functional>
#include <vector>

#include "gserver/layers/image/image_shape.h"

namespace gserver::image {

// A linear map from the pixels along one axis to others, each of which draws on consecutive ones.
struct AxisMap {
  using AddTerm = std::function<void(int pixel, int source, float weight)>;

  AxisMap transposed() const;

  int from;
  int to;
  std::function<void(const AddTerm&)> listTerms;  // in ascending order
};

// Applies one map down and another across each plane of x, and their transposes to a gradient.
class Resampling {
 public:
  Resampling(Schema& schema, const Signal& x, const AxisMap& down, const AxisMap& across);

  void plan(BatchPlan& plan) const;
  void forward(Step& step, const View& y) const;
  void backward(Step& step, const View& dy) const;

 private:
  // The table of kernels/image/resampling.inc, for a band of lines.
  struct Taps {
    Taps(Schema& schema, const AxisMap& map, int lines);

    int from, to, lines;
    int most = 1;  // that a pixel has
    std::vector<float> numbers;
    Extent rows;
    Table table;
  };
  struct Pass {
    Taps down, across;
  };

  static Pass makePass(Schema& schema, const AxisMap& down, const AxisMap& across);
  void record(Step& step, const Pass& pass, const Target& target, const View& source) const;

  const Signal& x_;
  int64_t channels_;
  std::vector<Pass> passes_;  // forward, and backward if x needs it
};

}  // namespace gserver::image
