#include "gserver/evaluators/scored_row.h"

#include <hwy/contrib/sort/vqsort.h>

namespace gserver {

void sortByRank(std::span<ScoredRow> rows) {
  static_assert(sizeof(ScoredRow) == sizeof(uint64_t));
  thread_local const hwy::Sorter sort;
  if (rows.size() > 1) sort(&rows.front().word, rows.size(), hwy::SortAscending());
}

PairCount countPairs(std::span<ScoredRow> rows) {
  sortByRank(rows);
  PairCount count;
  for (auto row = rows.begin(); row != rows.end();) {
    double positives = 0;
    double negatives = 0;
    for (const uint32_t rank = row->rank(); row != rows.end() && row->rank() == rank; ++row) {
      positives += row->positiveWeight();
      negatives += row->negativeWeight();
    }
    count.add(positives, negatives);
  }
  return count;
}

}  // namespace gserver
