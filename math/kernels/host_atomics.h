#pragma once

#include <atomic>

#include "math/kernels/host_support.h"

// The atomic operations of the kernels, for a host compiler. All are on integers, whose sums and
// maxima do not depend on their order.
namespace math::dialect {

FORMULA int bitsOf(float x) { return std::bit_cast<int>(x); }

FORMULA std::atomic_ref<int> sharedId(Ints m, int row, int column) {
  return std::atomic_ref(m.data[Offset{row} * m.stride + column]);
}

// Raises the row's first element to at least `value`, and returns what it was.
FORMULA int raiseId(Ints m, int row, int value) {
  int old = sharedId(m, row, 0).load(std::memory_order_relaxed);
  while (old < value && !sharedId(m, row, 0).compare_exchange_weak(old, value)) {
  }
  return old;
}

// Each caller gets another number, from the counter's value on.
FORMULA int takeNumber(Ints counter) { return sharedId(counter, 0, 0)++; }

// Adds to the 64-bit number whose low half is in `column`, an even one, and its high half next.
FORMULA void addToPair(Ints m, int row, int column, Offset x) {
  const auto before = static_cast<Bits>(sharedId(m, row, column).fetch_add(static_cast<int>(x)));
  const bool carries = before + static_cast<Bits>(x) < before;
  sharedId(m, row, column + 1) += static_cast<int>(x >> 32) + (carries ? 1 : 0);
}

}  // namespace math::dialect
