#include "gserver/features/key_map.h"

#include <algorithm>
#include <array>
#include <limits>

#include "math/error.h"

namespace gserver {
namespace {

constexpr size_t kAhead = 16;  // keys between a prefetch and its use
constexpr int64_t kMost = std::numeric_limits<int32_t>::max();

}  // namespace

// Calls visit(i, fingerprint, slot) with the slot that holds key i, or else the one that would.
template <class Visit>
void KeyMap::probe(Cells keys, const Visit& visit) const {
  const int shift = std::countl_zero(slots_.size()) + 1;
  const size_t mask = slots_.size() - 1;
  Slot* slots = slots_.data();
  std::array<uint64_t, kAhead> fingerprints{};
  const auto fetch = [&](size_t i) {
    const uint64_t fingerprint = fingerprints[i % kAhead] = fingerprintOf(keys.cells[i], keys.text);
    __builtin_prefetch(&slots[scatter(fingerprint) >> shift]);
  };
  for (size_t i = 0; i < std::min(kAhead, keys.size()); ++i) fetch(i);
  for (size_t i = 0; i < keys.size(); ++i) {
    const uint64_t fingerprint = fingerprints[i % kAhead];
    if (i + kAhead < keys.size()) fetch(i + kAhead);
    const auto holdsAnother = [&](const Slot& slot) {
      // One branch, since whether the key is there is hard to predict.
      const uint64_t difference = slot.fingerprint ^ fingerprint;
      if (std::min<uint64_t>(difference, slot.numberAfter) != 0) return true;
      return isLong(fingerprint) && slot.numberAfter != 0 && keys_[slot.numberAfter - 1] != keys[i];
    };
    size_t place = scatter(fingerprint) >> shift;
    while (holdsAnother(slots[place])) place = (place + 1) & mask;
    visit(i, fingerprint, slots[place]);
  }
}

void KeyMap::reserve(size_t keys) {
  const size_t wanted = keys + keys / 2 + 16;
  if (wanted <= slots_.size()) return;
  if (keys >= kMost) throw math::Error("a column has over {} distinct values; hash it", kMost);
  PagedArray<Slot> grown;
  grown.resize(std::bit_ceil(wanted));  // fresh pages are zero
  const int shift = std::countl_zero(grown.size()) + 1;
  for (const Slot& slot : std::span(slots_.data(), slots_.size())) {
    if (slot.numberAfter == 0) continue;
    size_t place = scatter(slot.fingerprint) >> shift;
    while (grown[place].numberAfter != 0) place = (place + 1) & (grown.size() - 1);
    grown[place] = slot;
  }
  slots_ = std::move(grown);
}

void KeyMap::claim(Slot& slot, uint64_t fingerprint, Cells keys, size_t i) {
  if (slot.numberAfter != 0) return;
  isLong(fingerprint) ? keys_.add(keys[i]) : keys_.cells.push_back(fingerprint);
  slot = {fingerprint, size(), 0};
}

void KeyMap::add(Cells keys, std::span<const int32_t> amounts) {
  reserve(keys_.size() + keys.size());
  probe(keys, [&](size_t i, uint64_t fingerprint, Slot& slot) {
    if (amounts[i] == 0) return;
    claim(slot, fingerprint, keys, i);
    slot.value = static_cast<int32_t>(std::min(kMost, int64_t{slot.value} + amounts[i]));
  });
}

void KeyMap::number(Cells keys, std::span<int32_t> numbers) {
  reserve(keys_.size() + keys.size());
  probe(keys, [&](size_t i, uint64_t fingerprint, Slot& slot) {
    claim(slot, fingerprint, keys, i);
    numbers[i] = slot.numberAfter - 1;
  });
}

void KeyMap::findValues(Cells keys, int32_t absent, std::span<int32_t> values) const {
  if (slots_.empty()) return static_cast<void>(std::ranges::fill(values, absent));
  probe(keys, [&](size_t i, uint64_t /*fingerprint*/, const Slot& slot) {
    values[i] = slot.value | (absent & -int32_t{slot.numberAfter == 0});
  });
}

void KeyMap::findNumbers(Cells keys, int32_t absent, std::span<int32_t> numbers) const {
  if (slots_.empty()) return static_cast<void>(std::ranges::fill(numbers, absent));
  probe(keys, [&](size_t i, uint64_t /*fingerprint*/, const Slot& slot) {
    numbers[i] = slot.numberAfter == 0 ? absent : slot.numberAfter - 1;
  });
}

std::vector<int32_t> KeyMap::values() const {
  std::vector<int32_t> values(keys_.size() + 1);
  for (const Slot& slot : std::span(slots_.data(), slots_.size())) {
    values[slot.numberAfter] = slot.value;
  }
  values.erase(values.begin());
  return values;
}

}  // namespace gserver
