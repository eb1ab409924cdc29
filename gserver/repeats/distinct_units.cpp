#include "gserver/repeats/distinct_units.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "gserver/random.h"

namespace gserver {
namespace {

// What each unit holds in one slot.
class Contents {
 public:
  Contents(const BatchSlot& slot, bool isOfSteps)
      : slot_(&slot), hasSteps_(!isOfSteps && !slot.starts.empty()) {}

  void mixInto(std::span<uint64_t> hashes) const {
    if (isOneId()) {
      for (size_t unit = 0; unit < hashes.size(); ++unit) mix(hashes[unit], slot_->ids[unit]);
      return;
    }
    for (int32_t unit = 0; unit < std::ssize(hashes); ++unit) {
      const int32_t begin = firstEntry(firstRow(unit)), end = firstEntry(firstRow(unit + 1));
      uint64_t hash = hashes[unit];
      mix(hash, firstRow(unit + 1) - firstRow(unit));
      for (int32_t k = begin; k < end; ++k) {
        mix(hash, slot_->ids[k]);
        if (!slot_->values.empty()) mix(hash, std::bit_cast<int32_t>(slot_->values[k]));
      }
      hashes[unit] = hash;
    }
  }

  bool areEqual(int32_t a, int32_t b) const {
    if (isOneId()) return slot_->ids[a] == slot_->ids[b];
    const int32_t rowA = firstRow(a), rowB = firstRow(b), rows = firstRow(a + 1) - rowA;
    if (rows != firstRow(b + 1) - rowB) return false;
    const int32_t entryA = firstEntry(rowA), entryB = firstEntry(rowB);
    for (int32_t row = 1; row <= rows && !slot_->entryStarts.empty(); ++row) {
      if (firstEntry(rowA + row) - entryA != firstEntry(rowB + row) - entryB) return false;
    }
    const size_t entries = firstEntry(rowA + rows) - entryA;
    const auto matches = [&](const auto& words) {
      return words.empty() ||
             std::memcmp(words.data() + entryA, words.data() + entryB, entries * 4) == 0;
    };
    return matches(slot_->ids) && matches(slot_->values);
  }

 private:
  // The high bits end up depending on all that was mixed in.
  static void mix(uint64_t& hash, int32_t word) {
    hash = (std::rotl(hash, 26) + static_cast<uint32_t>(word) + 1) * kSplitMixStride;
  }

  bool isOneId() const { return !hasSteps_ && slot_->entryStarts.empty(); }
  int32_t firstRow(int32_t unit) const { return hasSteps_ ? slot_->starts[unit] : unit; }
  int32_t firstEntry(int32_t row) const {
    return slot_->entryStarts.empty() ? row : slot_->entryStarts[row];
  }

  const BatchSlot* slot_;
  bool hasSteps_;
};

}  // namespace

void numberDistinctUnits(const Batch& batch, const RowKey& key, std::vector<int32_t>& places,
                         std::vector<int32_t>& firsts) {
  constexpr int32_t kFree = -1;
  struct Workspace {
    std::vector<Contents> slots;
    std::vector<uint64_t> hashes;
    std::vector<int32_t> cells;  // the first unit of each kind, at or after its hash
  };
  thread_local Workspace workspace;
  auto& [slots, hashes, cells] = workspace;

  const int32_t units = key.isOfSteps ? batch.slots[key.slots.front()].rows : batch.samples;
  slots.clear();
  hashes.assign(units, 0);
  for (const int slot : key.slots) {
    slots.emplace_back(batch.slots[slot], key.isOfSteps).mixInto(hashes);
  }
  const int bits = static_cast<int>(std::bit_width(static_cast<uint32_t>(units))) + 2;
  cells.assign(size_t{1} << bits, kFree);
  places.resize(units);
  firsts.clear();
  for (int32_t unit = 0; unit < units; ++unit) {
    for (size_t cell = hashes[unit] >> (64 - bits);; cell = (cell + 1) & (cells.size() - 1)) {
      const int32_t other = cells[cell];
      if (other == kFree) {
        cells[cell] = unit;
        places[unit] = static_cast<int32_t>(firsts.size());
        firsts.push_back(unit);
        break;
      }
      const auto agrees = [&](const Contents& slot) { return slot.areEqual(other, unit); };
      if (hashes[other] == hashes[unit] && std::ranges::all_of(workspace.slots, agrees)) {
        places[unit] = places[other];
        break;
      }
    }
  }
}

}  // namespace gserver
