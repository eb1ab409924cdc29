#pragma once

#include <cstdint>

namespace math {

// How a back end may divide a kernel's work.
enum class KernelShape : uint8_t {
  kElements,  // columns are independent
  kRows,      // the lanes of a row combine their results, so a row stays together
  kEntries,   // likewise, but the lanes take sparse entries, of which `columns` is an estimate
};

// A hash of the kernel's name, so that no family of kernels needs to see another's.
// Two names with one hash do not compile: see kernel_signatures.cpp.
enum class KernelId : uint32_t {};

constexpr KernelId kernelIdOf(const char* name) {
  uint32_t hash = 0;
  while (*name != 0) hash = hash * 131 + static_cast<unsigned char>(*name++);
  return KernelId{hash};
}

#define PADDLE_TWO_WAY(X, name, shape) X(name##Forward, shape) X(name##Backward, shape)

// The most that a kernel may take. Only its first outputs can have their padding cleared.
inline constexpr int kMostOperands = 13;
inline constexpr int kMostNumbers = 8;
inline constexpr int kMostClearedOperands = 2;

}  // namespace math
