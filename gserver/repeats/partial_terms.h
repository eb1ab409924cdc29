#pragma once

#include <memory>
#include <vector>

#include "gserver/layers/projections.h"

// Terms for a sum that is computed in parts.
namespace gserver {

// A layer that assigns y, as the first term of a longer sum.
std::unique_ptr<Projection> asFirstTerm(std::unique_ptr<Layer> layer);

struct RowRange {
  int64_t first;
  int64_t count;
};

// y = x V, where V is some ranges of the weight's rows, one under another.
std::unique_ptr<Projection> makeProductWithRows(const Signal& x, const Parameter& weight,
                                                const std::vector<RowRange>& ranges);

}  // namespace gserver
