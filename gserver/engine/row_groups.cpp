#include "gserver/engine/row_groups.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace gserver {
namespace {

struct Item {
  uint32_t id;
  int32_t payload;
};

// A stable radix sort. It has no branch that depends on the ids, unlike a hash table, and its
// order gives a thread the same part of a table from one step to the next.
Item* sortById(Item* items, Item* spare, size_t count, int64_t idLimit) {
  constexpr int kMostDigitBits = 12;
  const int idBits = static_cast<int>(std::bit_width(static_cast<uint64_t>(idLimit - 1)));
  const int widest = std::clamp(static_cast<int>(std::bit_width(count)), 4, kMostDigitBits);
  const int passes = (idBits + widest - 1) / widest;
  std::array<uint32_t, 1 << kMostDigitBits> places;  // NOLINT(*-member-init): filled below
  for (int pass = 0, shift = 0; pass < passes; ++pass) {
    const int bits = (idBits - shift) / (passes - pass);
    const uint32_t mask = (1U << bits) - 1;
    std::fill_n(places.begin(), mask + 1, 0);
    for (size_t i = 0; i < count; ++i) ++places[(items[i].id >> shift) & mask];
    for (uint32_t digit = 0, total = 0; digit <= mask; ++digit) {
      total += std::exchange(places[digit], total);
    }
    for (size_t i = 0; i < count; ++i) spare[places[(items[i].id >> shift) & mask]++] = items[i];
    std::swap(items, spare);
    shift += bits;
  }
  return items;
}

}  // namespace

void groupById(const Entries& entries, const RowGroups& groups) {
  thread_local std::vector<Item> storage;
  thread_local std::vector<int32_t> rowOfEntry;
  const size_t most = entries.ids.size();
  if (storage.size() < 2 * most) storage.resize(2 * most);
  Item* items = storage.data();

  // An item carries its row, or its entry if a weight has to be found as well.
  const bool weighted = !entries.weights.empty();
  size_t count = 0;
  if (entries.starts.empty() || weighted) {
    for (size_t k = 0; k < most; ++k) {
      items[count] = {static_cast<uint32_t>(entries.ids[k]), static_cast<int32_t>(k)};
      count += entries.ids[k] >= 0 ? 1 : 0;
    }
  } else {
    for (int32_t row = 0; row + 1 < std::ssize(entries.starts); ++row) {
      for (const auto end = static_cast<size_t>(entries.starts[row + 1]); count < end; ++count) {
        items[count] = {static_cast<uint32_t>(entries.ids[count]), row};
      }
    }
  }
  items = sortById(items, items + most, count, entries.idLimit);

  groups.ids.resize(count + 1);
  groups.starts.resize(count + 1);
  groups.rows.resize(count);
  int32_t* ids = groups.ids.data();
  int32_t* starts = groups.starts.data();
  int32_t* rows = groups.rows.data();
  size_t distinct = 0;
  uint32_t previous = UINT32_MAX;
  for (size_t k = 0; k < count; ++k) {
    const Item item = items[k];
    ids[distinct] = static_cast<int32_t>(item.id);
    starts[distinct] = static_cast<int32_t>(k);
    rows[k] = item.payload;
    distinct += item.id != previous ? 1 : 0;
    previous = item.id;
  }
  starts[distinct] = static_cast<int32_t>(count);
  groups.ids.resize(distinct);
  groups.starts.resize(distinct + 1);

  groups.weights.resize(weighted ? count : 0);
  if (!weighted) return;
  invertStarts(entries.starts, rowOfEntry);
  for (size_t k = 0; k < count; ++k) {
    groups.weights[k] = std::bit_cast<int32_t>(entries.weights[rows[k]]);
    if (!entries.starts.empty()) rows[k] = rowOfEntry[rows[k]];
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
    for (int32_t k = starts[group]; k < starts[group + 1]; k += length) runStarts[runs++] = k;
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
