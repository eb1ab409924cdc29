#include "gserver/engine/row_groups.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace gserver {
namespace {

// An id in the low half and a payload in the high half, so that it moves as one word.
using Item = uint64_t;

Item makeItem(int32_t id, size_t payload) { return payload << 32 | static_cast<uint32_t>(id); }

// A stable radix sort. It has no branch that depends on the ids, unlike a hash table, and its
// order gives a thread the same part of a table from one step to the next.
Item* sortById(Item* items, Item* spare, int32_t* ranks, size_t count, int64_t idLimit) {
  constexpr int kMostDigitBits = 12;
  const int idBits = static_cast<int>(std::bit_width(static_cast<uint64_t>(idLimit - 1)));
  const int widest = std::clamp(static_cast<int>(std::bit_width(count)), 4, kMostDigitBits);
  const int passes = (idBits + widest - 1) / widest;
  std::array<int32_t, 1 << kMostDigitBits> places;  // NOLINT(*-member-init): filled below
  for (int pass = 0, shift = 0; pass < passes; ++pass) {
    const int bits = (idBits - shift) / (passes - pass);
    const size_t mask = (size_t{1} << bits) - 1;
    std::fill_n(places.begin(), mask + 1, 0);
    // With each item's rank within its digit noted, moving it needs no counter.
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) ranks[i] = places[(items[i] >> shift) & mask]++;
    int32_t total = 0;
    for (size_t digit = 0; digit <= mask; ++digit) total += std::exchange(places[digit], total);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) {
      spare[places[(items[i] >> shift) & mask] + ranks[i]] = items[i];
    }
    std::swap(items, spare);
    shift += bits;
  }
  return items;
}

// An item carries its row, or its entry if a weight has to be found as well.
size_t listItems(const Entries& entries, Item* items) {
  const std::span<const int32_t> ids = entries.ids;
  size_t count = 0;
  if (entries.starts.empty() || !entries.weights.empty()) {
    for (size_t k = 0; k < ids.size(); ++k) {
      if (ids[k] >= 0) items[count++] = makeItem(ids[k], k);
    }
    return count;
  }
  for (size_t row = 0; row + 1 < entries.starts.size(); ++row) {
    for (const size_t end = entries.starts[row + 1]; count < end; ++count) {
      items[count] = makeItem(ids[count], row);
    }
  }
  return count;
}

void collectGroups(const Item* items, size_t count, const RowGroups& groups) {
  groups.ids.resize(count + 1);
  groups.starts.resize(count + 1);
  int32_t* ids = groups.ids.data();
  int32_t* starts = groups.starts.data();
  int32_t* rows = groups.rows.data();
  size_t distinct = 0;
  int32_t previous = -1;
  for (size_t k = 0; k < count; ++k) {
    const Item item = items[k];
    const auto id = static_cast<int32_t>(item);
    ids[distinct] = id;
    starts[distinct] = static_cast<int32_t>(k);
    rows[k] = static_cast<int32_t>(item >> 32);
    distinct += static_cast<size_t>(id != previous);
    previous = id;
  }
  starts[distinct] = static_cast<int32_t>(count);
  groups.ids.resize(distinct);
  groups.starts.resize(distinct + 1);
}

}  // namespace

void groupById(const Entries& entries, const RowGroups& groups) {
  thread_local std::vector<Item> storage;
  thread_local std::vector<int32_t> rowOfEntry;
  if (storage.size() < 2 * entries.ids.size()) storage.resize(2 * entries.ids.size());
  Item* items = storage.data();
  const size_t count = listItems(entries, items);
  groups.rows.resize(count);
  items = sortById(items, items + count, groups.rows.data(), count, entries.idLimit);
  collectGroups(items, count, groups);

  groups.weights.resize(entries.weights.empty() ? 0 : count);
  if (entries.weights.empty()) return;
  invertStarts(entries.starts, rowOfEntry);
  for (size_t k = 0; k < count; ++k) {
    groups.weights[k] = std::bit_cast<int32_t>(entries.weights[groups.rows[k]]);
    if (!entries.starts.empty()) groups.rows[k] = rowOfEntry[groups.rows[k]];
  }
}

void cutIntoRuns(std::span<const int32_t> starts, int length, std::vector<int32_t>& runStarts,
                 std::vector<int32_t>& firstRuns) {
  const size_t groups = starts.size() - 1;
  firstRuns.resize(groups + 1);
  runStarts.resize(groups + starts.back() / length + 1);
  int32_t runs = 0;
  for (size_t group = 0; group < groups; ++group) {
    firstRuns[group] = runs;
    // No group is empty, and the common one has a single run.
    int32_t k = starts[group];
    do {
      runStarts[runs++] = k;
      k += length;
    } while (k < starts[group + 1]);
  }
  firstRuns[groups] = runs;
  runStarts[runs] = starts.back();
  runStarts.resize(runs + 1);
}

void invertStarts(std::span<const int32_t> starts, std::vector<int32_t>& spanOf) {
  spanOf.resize(starts.empty() ? 0 : starts.back());
  for (int32_t span = 0; span + 1 < std::ssize(starts); ++span) {
    std::fill(spanOf.begin() + starts[span], spanOf.begin() + starts[span + 1], span);
  }
}

}  // namespace gserver
