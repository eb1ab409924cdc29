#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gserver {

// Draws from a distribution over classes in constant time, by Walker's alias method.
class AliasTable {
 public:
  // All classes are equally likely.
  explicit AliasTable(int64_t classes) : slotCount_(classes) {}
  // A class of probability 0 is never drawn.
  explicit AliasTable(std::span<const double> probabilities);

  float probability(int32_t id) const {
    return slots_.empty() ? 1 / static_cast<float>(slotCount_) : probabilities_[id];
  }

  int32_t draw(uint64_t randomBits) const {
    const auto number = static_cast<int32_t>((randomBits >> 32) * slotCount_ >> 32);
    if (slots_.empty()) return number;
    const Slot& slot = slots_[number];
    return static_cast<uint32_t>(randomBits) < slot.ownShare ? slot.own : slot.alias;
  }

 private:
  struct Slot {
    uint32_t ownShare;  // of 2^32
    int32_t own;
    int32_t alias;
  };

  uint64_t slotCount_ = 0;
  std::vector<Slot> slots_;
  std::vector<float> probabilities_;
};

}  // namespace gserver
