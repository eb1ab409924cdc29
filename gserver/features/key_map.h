#pragma once

#include <cstdint>
#include <span>

#include "gserver/data/paged_array.h"
#include "gserver/features/files/cell.h"

namespace gserver {

// Distinct texts, numbered as they are added, each with a value: a count or an id.
// Look-ups come in batches, so that their cache misses overlap.
class KeyMap {
 public:
  int32_t size() const { return static_cast<int32_t>(keys_.size()); }
  const CellList& keys() const { return keys_; }
  // By number.
  std::vector<int32_t> values() const;

  void reserve(size_t keys);
  // Adds `amounts[i]` to the value of key i, which starts at 0. Keys with no amount are left out.
  void add(Cells keys, std::span<const int32_t> amounts);
  // Adds the keys that are new, and writes every key's number.
  void number(Cells keys, std::span<int32_t> numbers);

  // These write `absent` for a key that is not there.
  void findValues(Cells keys, int32_t absent, std::span<int32_t> values) const;
  void findNumbers(Cells keys, int32_t absent, std::span<int32_t> numbers) const;

 private:
  struct Slot {
    uint64_t fingerprint;
    int32_t numberAfter;  // the number plus one; 0 in an empty slot
    int32_t value;
  };

  template <class Visit>
  void probe(Cells keys, const Visit& visit) const;
  void claim(Slot& slot, uint64_t fingerprint, Cells keys, size_t i);

  CellList keys_;
  PagedArray<Slot> slots_;
};

}  // namespace gserver
