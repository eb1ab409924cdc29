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

namespace math::dialect {

using std::exp, std::fabs, std::log, std::pow, std::sqrt, std::tanh;

FORMULA float asFloat(int bits) { return std::bit_cast<float>(bits); }

// A row has a single scalar lane.
FORMULA float sumLanes(Work, float x) { return x; }
FORMULA float maxLanes(Work, float x) { return x; }

FORMULA void prefetchRow(Floats m, int row, int columns) {
  constexpr int kLineFloats = 16;
  constexpr int kMostFloats = 256;  // the hardware follows a longer row by itself
  const float* start = m.data + Offset{row < 0 ? 0 : row} * m.stride;
  __builtin_prefetch(start);
  const int end = columns < kMostFloats ? columns : kMostFloats;
  for (int column = kLineFloats; column < end; column += kLineFloats) {
    __builtin_prefetch(start + column);
  }
}

#include "math/kernels/access.inc"

}  // namespace math::dialect
