#include "math/row_totals.h"

#include <algorithm>
#include <bit>

#include "math/kernels/totals/kernels.h"

namespace math {
namespace {

// The rows of the entries, with the lanes that each can keep busy if an entry takes `width`.
View domainOf(const SparseView& entries, int64_t width) {
  View domain = entries.starts ? entries.starts : entries.indices;
  if (entries.starts) domain.rows = entries.rows();
  domain.columns = width * std::max<int64_t>(1, entries.entryCapacity / domain.rows);
  return domain;
}

// No sum can overflow. The result does not depend on the capacities, unless they are vast.
int precisionFor(std::span<const Terms> all) {
  constexpr uint64_t kUsualMostEntries = (1 << 24) - 1;
  uint64_t entries = 0;
  for (const Terms& terms : all) entries += terms.entries.entryCapacity;
  return 62 - static_cast<int>(std::bit_width(std::max(entries, kUsualMostEntries)));
}

}  // namespace

View recordRowTotals(Recorder& recorder, std::span<const Terms> all, int64_t idLimit,
                     const View& ids, const Scratch& scratch) {
  const auto width = static_cast<int>(all.front().rows.columns);
  const int precision = precisionFor(all);
  const View marks = scratch({.rows = idLimit, .columns = 2});
  const View counter = scratch({.rows = 1, .columns = 1});
  const View sums = scratch(ids.columnRange(0, int64_t{2} * width));
  const View totals = scratch(ids.columnRange(0, width));
  const View list = ids.rowRange(0, ids.rows);  // its count is not known while it is written

  for (const auto& [entries, rows] : all) {
    const View domain = domainOf(entries, 1);
    const View largest = scratch(domain.columnRange(0, 1));
    recorder.launch(kernels::largestInRows, domain.columnRange(0, width), update(largest), rows);
    recorder.launch(kernels::claimIds, domain, update(marks), update(counter), update(list),
                    largest, entries.starts, entries.indices, entries.values);
  }
  recorder.launch(kernels::takeCount, counter, assign(ids.liveCount()), update(counter));
  for (const auto& [entries, rows] : all) {
    recorder.launch(kernels::addFixedPoint, domainOf(entries, width),
                    update(sums.rowRange(0, sums.rows)), marks, rows, entries.starts,
                    entries.indices, entries.values, width, precision);
  }
  recorder.launch(kernels::collectTotals, totals, update(totals), update(sums), update(marks), ids,
                  width, precision);
  return totals;
}

}  // namespace math
