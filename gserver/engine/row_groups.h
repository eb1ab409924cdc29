#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gserver {

// The entries of a batch, as rows of (id, weight). An id of -1 is no entry.
struct Entries {
  std::span<const int32_t> ids;
  std::span<const int32_t> starts;  // each row's first entry; if empty, each row has one
  std::span<const float> weights;   // if empty, all are 1
  int64_t idLimit = 0;
  bool allowsAnyOrder = false;  // of the groups
};

// The same entries by id: the transpose, without its empty rows.
struct RowGroups {
  std::vector<int32_t>& ids;      // distinct, and ascending unless any order is allowed
  std::vector<int32_t>& starts;   // each id's first entry, then their number
  std::vector<int32_t>& rows;     // each entry's row of the batch, ascending within an id
  std::vector<int32_t>& weights;  // each entry's weight, as bits; empty if there are none
};

// Takes time in proportion to the entries, whatever the id limit. Where it is free to, it keeps the
// ids of a large table nearly in the order of the batch. A thread then updates the rows that it
// looked up, which are still in its cache.
void groupById(const Entries& entries, const RowGroups& groups);

// firsts[k] = the first entry with entry k's id, or -1 if it has none.
void findFirstEntries(std::span<const int32_t> ids, std::vector<int32_t>& firsts);

// Cuts each group into runs of at most `length` entries. `runStarts` gets each run's first entry,
// and `firstRuns` each group's first run; both end with the total.
void cutIntoRuns(std::span<const int32_t> starts, int length, std::vector<int32_t>& runStarts,
                 std::vector<int32_t>& firstRuns);

// spanOf[row] = s for starts[s] <= row < starts[s + 1]
void invertStarts(std::span<const int32_t> starts, std::vector<int32_t>& spanOf);

}  // namespace gserver
