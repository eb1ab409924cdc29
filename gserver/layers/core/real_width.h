#pragma once

#include <string>

#include "gserver/layer_setup.h"

namespace gserver {

// The output of a layer whose rows are as wide as each batch makes them, whatever its size says.
// Memory is laid out beforehand, so the readers decide: one that needs a certain width gets rows of
// exactly that, and the others get the batch's columns followed by zeros.
class RealWidth {
 public:
  // Declares the output. It has `room` columns if no reader says otherwise.
  RealWidth(LayerSetup& setup, int64_t size, const Rows& rows, Extent columns, int64_t room);

  const Signal& output() const { return *output_; }
  // Throws unless the output can hold rows of this batch's width.
  void check(const BatchPlan& plan) const;

 private:
  Signal* output_;
  Extent columns_;
  std::string reason_;
};

}  // namespace gserver
