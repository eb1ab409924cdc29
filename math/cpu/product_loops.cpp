#include "math/cpu/product_loops.h"

#include <algorithm>
#include <bit>

#include "math/cpu/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/product_loops.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace math::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr int64_t kLanes = hn::MaxLanes(Tag());
// Twelve sums and their factors just fill sixteen registers.
constexpr int kMostVectors = std::min<int>(12, kMostPanelWidth / kLanes);
constexpr int kLineFloats = 16;

HWY_INLINE uint64_t lowBits(int count) { return ~uint64_t{0} >> (kPanelDepth - count); }

template <int kColumns>
HWY_INLINE void fetch(const float* row) {
#pragma GCC unroll 8
  for (int column = 0; column <= kColumns; column += kLineFloats) __builtin_prefetch(row + column);
}

// The hardware follows rows that are close together by itself.
template <int kColumns>
HWY_INLINE void fetchRow(const PanelWork& p, int row) {
  if (p.a.stride > kPanelDepth) fetch<kPanelDepth>(p.a.from(row, 0).data);
  if (p.from.stride > kMostPanelWidth) fetch<kColumns>(p.from.from(row, 0).data);
  if (p.to.stride > kMostPanelWidth) fetch<kColumns>(p.to.from(row, 0).data);
}

// Brings the next panel's source a little nearer at each turn, since a burst would stall.
class PanelFetcher {
 public:
  PanelFetcher(const PanelWork& p, int turns)
      : next_(p.ahead),
        rowsLeft_(p.aheadRows),
        columns_(p.aheadColumns),
        rowsInTurn_((p.aheadRows + turns - 1) / turns) {}

  HWY_INLINE void takeTurn() {
    for (int i = 0; rowsLeft_ > 0 && i < rowsInTurn_;
         ++i, --rowsLeft_, next_.data += next_.stride) {
      for (int column = 0; column < columns_ + kLineFloats - 1; column += kLineFloats) {
        __builtin_prefetch(next_.data + column, 0, 2);
      }
    }
  }

 private:
  HostRows next_;
  int rowsLeft_;
  int columns_;
  int rowsInTurn_;
};

// A rectangle of the result, in registers.
template <int kRows, int kVectors>
class Sums {
 public:
  HWY_INLINE explicit Sums(HostRows from) {
#pragma GCC unroll 12
    for (int i = 0; i < kRows * kVectors; ++i) sums_[i] = hn::LoadU(Tag(), place(from, i));
  }

  HWY_INLINE void addTerm(const float* a, int64_t aStride, const float* b) {
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const Vector x = hn::Set(Tag(), a[row * aStride]);
#pragma GCC unroll 12
      for (int i = 0; i < kVectors; ++i) {
        Vector& sum = sums_[row * kVectors + i];
        sum = hn::MulAdd(x, hn::LoadU(Tag(), b + i * kLanes), sum);
      }
    }
  }

  HWY_INLINE void store(HostRows to) const {
#pragma GCC unroll 12
    for (int i = 0; i < kRows * kVectors; ++i) hn::StoreU(sums_[i], Tag(), place(to, i));
  }

 private:
  HWY_INLINE static float* place(HostRows rows, int i) {
    return rows.from(i / kVectors, i % kVectors * kLanes).data;
  }

  Vector sums_[kRows * kVectors];
};

template <int kVectors>
HWY_INLINE void multiplyTile(const PanelWork& p, int row, int64_t column) {
  const HostRows a = p.a.from(row, 0), b = p.b.from(0, column), to = p.to.from(row, column);
  const HostRows from = p.from.from(row, column);
  Sums<kTileRows, kVectors> sums(from);
#pragma GCC unroll 4
  for (int64_t k = 0; k < p.depth; ++k) sums.addTerm(a.data + k, a.stride, b.data + k * b.stride);
  sums.store(to);
}

// Loads twice as much for each term as a tile does, but can leave terms out.
template <int kVectors = kMostVectors>
void multiplyRowByRow(const PanelWork& p, int first, PanelFetcher fetcher) {
  if constexpr (kVectors > 1) {
    if (p.vectors < kVectors) return multiplyRowByRow<kVectors - 1>(p, first, fetcher);
  }
  constexpr int kRowsAhead = 3;
  HostRows a = p.a.from(first, 0), from = p.from.from(first, 0), to = p.to.from(first, 0);
  const HostRows b = p.b;
  for (int row = first; row < p.rows; ++row) {
    Sums<1, kVectors> sums(from);
    uint64_t terms = p.nonZeros != nullptr ? p.nonZeros[row] : lowBits(p.depth);
    fetchRow<kVectors * kLanes>(p, row + kRowsAhead);
    fetcher.takeTurn();
    for (; terms != 0; terms &= terms - 1) {
      const int64_t k = std::countr_zero(terms);
      sums.addTerm(a.data + k, 0, b.data + k * b.stride);
    }
    sums.store(to);
    a.data += a.stride;
    from.data += from.stride;
    to.data += to.stride;
  }
}

void multiply(const PanelWork& product) {
  const PanelWork p = product;  // which no store can change
  const int tiles = p.nonZeros != nullptr ? 0 : p.rows / kTileRows;
  const int strips = (p.vectors + 1) / 2;
  PanelFetcher fetcher(p, tiles > 0 ? tiles * strips : p.rows);
  for (int row = 0; row < tiles * kTileRows; row += kTileRows) {
    for (int strip = 0; strip < strips; ++strip) {
      fetcher.takeTurn();
      for (int i = strip; i < kTileRows; i += strips)
        fetchRow<kMostPanelWidth>(p, row + kTileRows + i);
      if (2 * strip + 1 < p.vectors) {
        multiplyTile<2>(p, row, 2 * kLanes * strip);
      } else {
        multiplyTile<1>(p, row, 2 * kLanes * strip);
      }
    }
  }
  multiplyRowByRow(product, tiles * kTileRows, fetcher);
}

void markNonZeros(uint64_t* masks, HostRows from, int rows, int columns) {
  constexpr int kRowsAhead = 8;
  for (int row = 0; row < rows; ++row) {
    const float* values = from.from(row, 0).data;
    fetch<kPanelDepth>(values + kRowsAhead * from.stride);
    uint64_t zeros = 0;
    for (int64_t column = 0; column < columns; column += kLanes) {
      uint8_t bits[8] = {};
      hn::StoreMaskBits(Tag(), hn::Eq(hn::LoadU(Tag(), values + column), hn::Zero(Tag())), bits);
      zeros |= (bits[0] | uint64_t{bits[1]} << 8) << column;
    }
    masks[row] = ~zeros & lowBits(columns);
  }
}

template <bool kAdds, class D>
HWY_INLINE void put(D tag, float* to, hn::Vec<D> x) {
  hn::StoreU(kAdds ? hn::Add(hn::LoadU(tag, to), x) : x, tag, to);
}

template <bool kAdds>
HWY_INLINE void putOne(float* to, float x) {
  *to = kAdds ? *to + x : x;
}

template <bool kAdds>
void copy(HostRows to, HostRows from, int rows, int columns) {
  for (int row = 0; row < rows; ++row, to = to.from(1, 0), from = from.from(1, 0)) {
    int64_t column = 0;
#pragma GCC unroll 4
    for (; column + kLanes <= columns; column += kLanes) {
      put<kAdds>(Tag(), to.data + column, hn::LoadU(Tag(), from.data + column));
    }
    for (; column < columns; ++column) putOne<kAdds>(to.data + column, from.data[column]);
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr int kSide = 1;

template <bool kAdds>
HWY_INLINE void transposeSquare(HostRows to, HostRows from) {
  putOne<kAdds>(to.data, *from.data);
}
#else
constexpr int kSide = 4;

template <bool kAdds>
HWY_INLINE void transposeSquare(HostRows to, HostRows from) {
  const hn::Full128<float> tag;
  const auto r0 = hn::LoadU(tag, from.data), r1 = hn::LoadU(tag, from.from(1, 0).data);
  const auto r2 = hn::LoadU(tag, from.from(2, 0).data), r3 = hn::LoadU(tag, from.from(3, 0).data);
  const auto evenLow = hn::InterleaveLower(tag, r0, r2), oddLow = hn::InterleaveLower(tag, r1, r3);
  const auto evenHigh = hn::InterleaveUpper(tag, r0, r2),
             oddHigh = hn::InterleaveUpper(tag, r1, r3);
  put<kAdds>(tag, to.data, hn::InterleaveLower(tag, evenLow, oddLow));
  put<kAdds>(tag, to.from(1, 0).data, hn::InterleaveUpper(tag, evenLow, oddLow));
  put<kAdds>(tag, to.from(2, 0).data, hn::InterleaveLower(tag, evenHigh, oddHigh));
  put<kAdds>(tag, to.from(3, 0).data, hn::InterleaveUpper(tag, evenHigh, oddHigh));
}
#endif

// Takes a band of rows at a time, so that it writes whole cache lines.
template <bool kAdds>
void transpose(HostRows to, HostRows from, int rows, int columns) {
  const int wholeRows = rows / kSide * kSide, wholeColumns = columns / kSide * kSide;
  for (int top = 0; top < wholeRows; top += kLineFloats) {
    const int bottom = std::min(wholeRows, top + kLineFloats);
    for (int column = 0; column < wholeColumns; column += kSide) {
      for (int row = top; row < bottom; row += kSide) {
        __builtin_prefetch(from.from(row + kLineFloats + column / kSide % kSide, column).data, 0,
                           2);
        transposeSquare<kAdds>(to.from(column, row), from.from(row, column));
      }
    }
  }
  for (int row = wholeColumns < columns ? 0 : wholeRows; row < rows; ++row) {
    for (int column = row < wholeRows ? wholeColumns : 0; column < columns; ++column) {
      putOne<kAdds>(to.from(column, row).data, *from.from(row, column).data);
    }
  }
}

const ProductLoops* loopsOfTarget() {
  static constexpr ProductLoops kLoops{kLanes,
                                       kMostVectors,
                                       multiply,
                                       markNonZeros,
                                       {copy<false>, copy<true>},
                                       {transpose<false>, transpose<true>}};
  return &kLoops;
}

}  // namespace
}  // namespace math::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace math {

HWY_EXPORT(loopsOfTarget);

const ProductLoops& productLoops() { return *HWY_DYNAMIC_DISPATCH(loopsOfTarget)(); }

}  // namespace math
#endif
