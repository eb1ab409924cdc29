#pragma once

#include <bit>
#include <cmath>

#include "math/kernels/constants.h"
#include "math/kernels/types.h"

// What the kernel sources need from a host compiler.
#define FORMULA [[gnu::always_inline]] inline
#define KERNEL FORMULA void
#define MAYBE_UNUSED [[maybe_unused]]
#define PREFETCHES true
#define OVERLAPPED  // marks a loop whose loads a GPU should start several rounds ahead

namespace math::dialect {

using std::exp, std::fabs, std::log, std::pow, std::sqrt, std::tanh;

FORMULA float asFloat(int bits) { return std::bit_cast<float>(bits); }

// A row has a single scalar lane.
FORMULA float sumLanes(Work, float x) { return x; }
FORMULA float maxLanes(Work, float x) { return x; }
// Afterwards each lane of a kRows or kEntries kernel sees what the row's other lanes have stored.
FORMULA void syncLanes(Work) {}

// A line that will be written is fetched as this core's own, which saves asking for it twice.
FORMULA void prefetchRow(Floats m, int row, int columns, bool toWrite) {
  constexpr int kLineFloats = 16;
  constexpr int kMostFloats = 256;  // the hardware follows a longer row by itself
  const float* start = m.data + Offset{row < 0 ? 0 : row} * m.stride;
  const int end = columns < kMostFloats ? columns : kMostFloats;
  int column = 0;
  do {
    toWrite ? __builtin_prefetch(start + column, 1) : __builtin_prefetch(start + column, 0);
    column += kLineFloats;
  } while (column < end);
}

#include "math/kernels/access.inc"

}  // namespace math::dialect
