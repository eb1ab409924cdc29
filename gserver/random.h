#pragma once

#include <cstdint>

namespace gserver {

inline constexpr uint64_t kSplitMixStride = 0x9e3779b97f4a7c15;

// SplitMix64.
inline uint64_t nextRandomBits(uint64_t& state) {
  uint64_t x = state += kSplitMixStride;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Element `index` of the stream that starts at `seed`. It depends on neither the thread count nor
// what was drawn before.
inline uint64_t randomBits(uint64_t seed, uint64_t index) {
  uint64_t state = seed + index * kSplitMixStride;
  return nextRandomBits(state);
}

// A stream of its own for each use of the job's seed.
enum class RandomUse : uint8_t { kInitialValues, kShuffle, kSteps };
inline uint64_t streamOf(uint64_t seed, RandomUse use) {
  return randomBits(seed, static_cast<uint64_t>(use));
}

}  // namespace gserver
