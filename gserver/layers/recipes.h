#pragma once

#include "gserver/step.h"

// Short runs of kernels that several layers record.
namespace gserver {

// A view in which each row of `batch` finds the one row of `row`.
inline View inEveryRow(const View& row, const View& batch) {
  return {row.buffer, row.offset, batch.rows, row.columns, 0};
}

// Room for one row.
inline View scratchRow(Step& step, int64_t columns) {
  return step.scratchLike({.rows = 1, .columns = columns});
}

// For a kernel: how many of a signal's columns hold values. Absent if all do.
inline View liveColumnCount(const Step& step, const Signal& signal) {
  if (signal.liveColumns == Extent::kNone) return {};
  return step.shape(signal.liveColumns, 1).liveCount();
}

// y = the transpose of x's live rows, and then columns of zeros
void transpose(Step& step, const Target& y, const View& x);
// y[j] = the sum of block j of x's columns
void sumRepeats(Step& step, const Target& y, const View& x);

// A row with each element of `row` repeated in place until it is `width` wide.
View widened(Step& step, const View& row, int64_t width);
// total[j] = the sum over the rows of block j of x's columns
void sumBlocksOverRows(Step& step, const Target& total, const View& x);
// total[j] = the sum over the rows of block j of a * b. If `ofNegatives`, only b < 0 counts.
void sumProductsOverRows(Step& step, const Target& total, const View& a, const View& b,
                         bool ofNegatives = false);

}  // namespace gserver
