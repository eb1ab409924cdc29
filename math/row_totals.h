#pragma once

#include <functional>
#include <span>

#include "math/recorder.h"

namespace math {

// Entry k of row r gives its id the term entries.values[k] * rows[r]. Without `entries.starts`,
// row r is entry r alone. An id of -1 is no entry.
struct Terms {
  SparseView entries;
  View rows;
};

// Memory of a given shape, which is zero at first and which nothing else touches.
using Scratch = std::function<View(const View& shape)>;

// Lists the distinct ids, which are below `idLimit`, in `ids` and its live count, and returns each
// one's total. The host need not group anything.
//
// The list's order varies from run to run, but no total does. Each term is cut to about 2^-38 of
// its id's largest element, and an id with a term that is not finite gets a row of NaN.
View recordRowTotals(Recorder& recorder, std::span<const Terms> all, int64_t idLimit,
                     const View& ids, const Scratch& scratch);

}  // namespace math
