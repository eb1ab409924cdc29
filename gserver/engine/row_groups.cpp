#include "gserver/engine/row_groups.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <utility>

#include "gserver/random.h"

// No loop here has a branch that depends on the ids: a third of them would be mispredicted.
namespace gserver {
namespace {

// Scratch space that only grows, so that it is not cleared for each batch.
template <class T>
T* roomFor(std::vector<T>& storage, size_t count) {
  if (storage.size() < count) storage.resize(count);
  return storage.data();
}

// Calls visit(entry, what stands for it in the groups): its row, or else the entry itself, if that
// is its row or a weight has to be found as well.
template <class Visit>
[[gnu::always_inline]] inline void forEachEntry(const Entries& entries, const Visit& visit) {
  if (entries.starts.empty() || !entries.weights.empty()) {
    const size_t count = entries.ids.size();
#pragma GCC unroll 4
    for (size_t k = 0; k < count; ++k) visit(k, static_cast<int32_t>(k));
    return;
  }
  const std::span<const int32_t> starts = entries.starts;
  size_t k = 0;
  for (int32_t row = 0; row + 1 < std::ssize(starts); ++row) {
    for (const size_t end = starts[row + 1]; k < end; ++k) visit(k, row);
  }
}

// An id in the low half and a payload in the high half, so that it moves as one word.
using Item = uint64_t;

// A stable radix sort.
Item* sortById(Item* items, Item* spare, int32_t* ranks, size_t count, int idBits) {
  constexpr int kMostDigitBits = 12;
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

// Each of these fills the groups' arrays, which have room for all entries, and returns their
// number.
size_t groupBySorting(const Entries& entries, int idBits, const RowGroups& groups) {
  thread_local std::vector<Item> storage;
  Item* items = roomFor(storage, 2 * entries.ids.size());
  size_t count = 0;
  forEachEntry(entries, [&, ids = entries.ids.data()](size_t k, int32_t payload) {
    items[count] = static_cast<Item>(payload) << 32 | static_cast<uint32_t>(ids[k]);
    count += static_cast<size_t>(ids[k] >= 0);
  });
  int32_t *ids = groups.ids.data(), *starts = groups.starts.data(), *rows = groups.rows.data();
  items = sortById(items, items + count, rows, count, idBits);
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
  return distinct;
}

// For keys from -1, which is no entry, to `end` - 1. The groups are in the order of their keys.
template <class IdOf>
size_t groupByCounting(const Entries& entries, const int32_t* keys, int32_t end, const IdOf& idOf,
                       const RowGroups& groups) {
  thread_local std::vector<int32_t> storage;
  const size_t count = entries.ids.size();
  int32_t* ranks = roomFor(storage, count + 1 + end);
  int32_t* places = ranks + count + 1;
  std::fill(places - 1, places + end, 0);
#pragma GCC unroll 4
  for (size_t k = 0; k < count; ++k) ranks[k] = places[keys[k]]++;

  int32_t *ids = groups.ids.data(), *starts = groups.starts.data(), *rows = groups.rows.data();
  size_t distinct = 0;
  int32_t total = 0;
#pragma GCC unroll 4
  for (int32_t key = 0; key < end; ++key) {
    const int32_t size = places[key];
    ids[distinct] = idOf(key);
    starts[distinct] = places[key] = total;
    distinct += static_cast<size_t>(size > 0);
    total += size;
  }
  starts[distinct] = places[-1] = total;
  forEachEntry(entries,
               [=](size_t k, int32_t payload) { rows[places[keys[k]] + ranks[k]] = payload; });
  return distinct;
}

// Beyond this, a hash table outgrows the cache and is slower than sorting.
constexpr size_t kMostHashedEntries = UINT16_MAX;

// Each cell of a hash table goes to the first entry that wants it. Entries that find another id
// there try again with another hash. Only cells just written are read, so none is ever cleared.
void findFirstsByHashing(std::span<const int32_t> entries, int32_t* firsts) {
  thread_local std::vector<uint16_t> table;
  thread_local std::vector<int32_t> storage;
  const int32_t* ids = entries.data();
  int32_t* pending = roomFor(storage, entries.size());
  size_t count = entries.size();
  uint64_t multiplier = kSplitMixStride;
  const auto tryOnce = [&](const auto& entryAt) {
    const int bits = static_cast<int>(std::bit_width(count)) + 1;
    uint16_t* cells = roomFor(table, size_t{1} << bits);
    const auto cellOf = [=, shift = 64 - bits](int32_t id) -> uint16_t& {
      return cells[static_cast<uint32_t>(id) * multiplier >> shift];
    };
#pragma GCC unroll 4
    for (size_t i = count; i > 0; --i) {
      cellOf(ids[entryAt(i - 1)]) = static_cast<uint16_t>(entryAt(i - 1));
    }
    size_t left = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) {
      const int32_t k = entryAt(i), id = ids[k], first = cellOf(id);
      firsts[k] = first | id >> 31;
      pending[left] = k;
      left += static_cast<size_t>(ids[first] != id);
    }
    count = left;
    multiplier *= kSplitMixStride;
  };
  tryOnce([](size_t i) { return static_cast<int32_t>(i); });
  while (count > 0) tryOnce([=](size_t i) { return pending[i]; });
}

size_t groupByHashing(const Entries& entries, const RowGroups& groups) {
  thread_local std::vector<int32_t> storage;
  int32_t* firsts = roomFor(storage, entries.ids.size());
  findFirstsByHashing(entries.ids, firsts);
  return groupByCounting(
      entries, firsts, static_cast<int32_t>(entries.ids.size()),
      [ids = entries.ids.data()](int32_t first) { return ids[first]; }, groups);
}

size_t fillGroups(const Entries& entries, const RowGroups& groups) {
  int32_t largest = 0;
  if (entries.starts.empty()) {
    for (const int32_t id : entries.ids) largest = std::max(largest, id);
  } else {
    largest = static_cast<int32_t>(entries.idLimit - 1);
  }
  if (largest < std::ssize(entries.ids)) {
    return groupByCounting(entries, entries.ids.data(), largest + 1, std::identity(), groups);
  }
  if (entries.allowsAnyOrder && entries.ids.size() <= kMostHashedEntries) {
    return groupByHashing(entries, groups);
  }
  return groupBySorting(entries, static_cast<int>(std::bit_width(static_cast<uint32_t>(largest))),
                        groups);
}

}  // namespace

void groupById(const Entries& entries, const RowGroups& groups) {
  groups.ids.resize(entries.ids.size() + 1);
  groups.starts.resize(entries.ids.size() + 1);
  groups.rows.resize(entries.ids.size());
  const size_t distinct = fillGroups(entries, groups);
  const size_t count = groups.starts[distinct];
  groups.ids.resize(distinct);
  groups.starts.resize(distinct + 1);
  groups.rows.resize(count);

  groups.weights.resize(entries.weights.empty() ? 0 : count);
  if (entries.weights.empty()) return;
  thread_local std::vector<int32_t> rowOfEntry;
  invertStarts(entries.starts, rowOfEntry);
  for (size_t k = 0; k < count; ++k) {
    groups.weights[k] = std::bit_cast<int32_t>(entries.weights[groups.rows[k]]);
    if (!entries.starts.empty()) groups.rows[k] = rowOfEntry[groups.rows[k]];
  }
}

void findFirstEntries(std::span<const int32_t> ids, std::vector<int32_t>& firsts) {
  firsts.resize(ids.size());
  if (ids.size() <= kMostHashedEntries) return findFirstsByHashing(ids, firsts.data());
  thread_local std::vector<int32_t> distinct, starts, entries, noWeights;
  groupById({ids, {}, {}}, {distinct, starts, entries, noWeights});
  std::ranges::fill(firsts, -1);
  for (int32_t k = 0, group = 0; k < std::ssize(entries); ++k) {
    firsts[entries[k]] = entries[starts[group]];
    group += static_cast<int32_t>(k + 1 == starts[group + 1]);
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
