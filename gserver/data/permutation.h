#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "gserver/random.h"

namespace gserver {

// A seeded random order of [0, size) in which any place can be looked up alone. So threads
// shuffle their own batches, and a pass starts at once however many samples it has.
//
// It is a Feistel network on two digits; a result beyond the end is put through it again.
class Permutation {
 public:
  Permutation() = default;
  Permutation(uint64_t size, uint64_t seed)
      : size_(size),
        lowBits_(std::max(kLeastDigitBits, static_cast<int>(std::bit_width(size)) / 2)),
        highBase_(std::max<uint64_t>(1 << kLeastDigitBits, (size >> lowBits_) + 1)) {
    for (uint64_t& key : keys_) key = nextRandomBits(seed);
  }

  uint64_t operator[](uint64_t place) const {
    const uint64_t lowMask = (uint64_t{1} << lowBits_) - 1;
    do {
      uint64_t low = place & lowMask;
      uint64_t high = place >> lowBits_;
#pragma GCC unroll 3
      for (size_t round = 0; round < keys_.size(); round += 2) {
        high += hash(low + keys_[round]) * highBase_ >> 32;
        high = std::min(high, high - highBase_);  // modulo the base, without a branch
        low = (low + hash(high + keys_[round + 1])) & lowMask;
      }
      place = high << lowBits_ | low;
    } while (place >= size_);
    return place;
  }

 private:
  // Smaller digits would favour some orders of a few samples.
  static constexpr int kLeastDigitBits = 4;

  // 32 bits.
  static uint64_t hash(uint64_t x) {
    x *= 0xbf58476d1ce4e5b9;
    return (x ^ (x >> 32)) * 0x94d049bb133111eb >> 32;
  }

  uint64_t size_ = 0;
  int lowBits_ = 0;
  uint64_t highBase_ = 0;
  std::array<uint64_t, 6> keys_{};
};

}  // namespace gserver
