#include "math/cpu/convolution_loops.h"

#include <algorithm>

#include "math/cpu/vector_targets.h"
#include "math/cpu/winograd_matrices.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/convolution_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Arrays of vectors then live in registers, and constant zeros vanish.
#define UNROLLED _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace math::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr int64_t kLanes = hn::MaxLanes(Tag());

template <int kRows, int kVectors>
HWY_INLINE void multiplyRows(const PanelProduct& product, size_t first) {
  const float* a[kRows];
  Vector sums[kRows][kVectors];
  UNROLLED for (int m = 0; m < kRows; ++m) {
    a[m] = product.a + product.aRows[first + m];
    UNROLLED for (int n = 0; n < kVectors; ++n) sums[m][n] = hn::Zero(Tag());
  }
  const float* b = product.b;
  const int64_t bStride = product.bStride;
  _Pragma("GCC unroll 2") for (const int64_t offset : product.aDepth) {
    Vector factors[kVectors];
    UNROLLED for (int n = 0; n < kVectors; ++n) factors[n] = hn::LoadU(Tag(), b + n * kLanes);
    UNROLLED for (int m = 0; m < kRows; ++m) {
      const Vector each = hn::Set(Tag(), a[m][offset]);
      UNROLLED for (int n = 0; n < kVectors; ++n) {
        sums[m][n] = hn::MulAdd(each, factors[n], sums[m][n]);
      }
    }
    b += bStride;
  }
  float* const c = product.c;
  const int32_t* const cRows = product.cRows + first;
  const bool adds = product.adds;
  UNROLLED for (int m = 0; m < kRows; ++m) {
    float* row = c + cRows[m];
    UNROLLED for (int n = 0; n < kVectors; ++n) {
      float* to = row + n * kLanes;
      hn::StoreU(adds ? hn::Add(sums[m][n], hn::LoadU(Tag(), to)) : sums[m][n], Tag(), to);
    }
  }
}

// Six rows of two vectors fill the sixteen registers of AVX2. Fewer than four leave it idle.
template <int kVectors>
void multiply(const PanelProduct& product) {
  const size_t rows = product.aRows.size();
  size_t m = 0;
  for (; m + 6 <= rows && m + 8 != rows && m + 9 != rows; m += 6) {
    multiplyRows<6, kVectors>(product, m);
  }
  for (; m + 4 <= rows && m + 5 != rows; m += 4) multiplyRows<4, kVectors>(product, m);
  if (m + 5 == rows) return multiplyRows<5, kVectors>(product, m);
  for (; m < rows; ++m) multiplyRows<1, kVectors>(product, m);
}

#if HWY_TARGET == HWY_SCALAR
constexpr int kBlock = 1;

template <bool kAdds>
HWY_INLINE void transposeBlock(float* to, int64_t /*toStride*/, const float* from,
                               int64_t /*fromStride*/) {
  *to = kAdds ? *to + *from : *from;
}
#else
constexpr int kBlock = 4;

template <bool kAdds>
HWY_INLINE void transposeBlock(float* to, int64_t toStride, const float* from, int64_t fromStride) {
  const hn::FixedTag<float, kBlock> tag;
  hn::Vec<decltype(tag)> rows[kBlock];
  UNROLLED for (int i = 0; i < kBlock; ++i) rows[i] = hn::LoadU(tag, from + i * fromStride);
  UNROLLED for (int round = 0; round < 2; ++round) {
    const auto [a, b, c, d] = rows;
    rows[0] = hn::InterleaveLower(tag, a, c);
    rows[1] = hn::InterleaveUpper(tag, a, c);
    rows[2] = hn::InterleaveLower(tag, b, d);
    rows[3] = hn::InterleaveUpper(tag, b, d);
  }
  UNROLLED for (int i = 0; i < kBlock; ++i) {
    float* row = to + i * toStride;
    hn::StoreU(kAdds ? hn::Add(rows[i], hn::LoadU(tag, row)) : rows[i], tag, row);
  }
}
#endif

// Planes lie far apart and often share their cache sets, so it follows a few at a time.
template <bool kAdds>
HWY_INLINE void transposeAll(float* to, int64_t toStride, const float* from, int64_t fromStride,
                             int64_t rows, int64_t columns) {
  constexpr int64_t kRun = 256;
  const int64_t wholeRows = rows / kBlock * kBlock;
  const int64_t wholeColumns = columns / kBlock * kBlock;
  const bool readsPlanes = fromStride > toStride;
  const int64_t planes = readsPlanes ? wholeRows : wholeColumns;
  const int64_t pixels = readsPlanes ? wholeColumns : wholeRows;
  const int64_t toStep = readsPlanes ? toStride : 1;
  const int64_t fromStep = readsPlanes ? 1 : fromStride;
  for (int64_t first = 0; first < pixels; first += kRun) {
    const int64_t end = std::min(pixels, first + kRun);
    for (int64_t plane = 0; plane < planes; plane += kBlock) {
      float* toPlane = to + plane * (readsPlanes ? 1 : toStride);
      const float* fromPlane = from + plane * (readsPlanes ? fromStride : 1);
      for (int64_t i = first; i < end; i += kBlock) {
        transposeBlock<kAdds>(toPlane + i * toStep, toStride, fromPlane + i * fromStep, fromStride);
      }
    }
  }
  for (int64_t column = wholeColumns; column < columns; ++column) {
    for (int64_t row = 0; row < wholeRows; ++row) {
      float& element = to[column * toStride + row];
      element = kAdds ? element + from[row * fromStride + column] : from[row * fromStride + column];
    }
  }
  for (int64_t row = wholeRows; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      float& element = to[column * toStride + row];
      element = kAdds ? element + from[row * fromStride + column] : from[row * fromStride + column];
    }
  }
}

void transpose(float* to, int64_t toStride, const float* from, int64_t fromStride, int rows,
               int columns, bool adds) {
  if (adds) return transposeAll<true>(to, toStride, from, fromStride, rows, columns);
  transposeAll<false>(to, toStride, from, fromStride, rows, columns);
}

// A sum with constant factors, of which zeros cost nothing, and a first one too.
class Combination {
 public:
  HWY_INLINE Combination() : sum_(hn::Zero(Tag())) {}
  HWY_INLINE void add(float factor, Vector term) {
    if (factor == 0) return;
    sum_ = isEmpty_ && factor == 1 ? term : hn::MulAdd(hn::Set(Tag(), factor), term, sum_);
    isEmpty_ = false;
  }
  HWY_INLINE Vector sum() const { return sum_; }

 private:
  Vector sum_;
  bool isEmpty_ = true;
};

// Both directions of a matrix of winograd_matrices.h, along one line and over a square.
template <const auto& kMatrix>
struct Transform {
  static constexpr int kPoints = kMatrix.size();
  static constexpr int kPixels = kMatrix[0].size();

  static HWY_INLINE void lineToPoints(Vector* points, const Vector* pixels) {
    Combination atZero, atInfinity;
    UNROLLED for (int k = 0; k < kPixels; ++k) {
      atZero.add(kMatrix[0][k], pixels[k]);
      atInfinity.add(kMatrix[kPoints - 1][k], pixels[k]);
    }
    points[0] = atZero.sum();
    points[kPoints - 1] = atInfinity.sum();
    UNROLLED for (int i = 1; i < kPoints - 1; i += 2) {
      Combination even, odd;
      UNROLLED for (int k = 0; k < kPixels; k += 2) even.add(kMatrix[i][k], pixels[k]);
      UNROLLED for (int k = 1; k < kPixels; k += 2) odd.add(kMatrix[i][k], pixels[k]);
      points[i] = hn::Add(even.sum(), odd.sum());
      points[i + 1] = hn::Sub(even.sum(), odd.sum());
    }
  }

  static HWY_INLINE void lineFromPoints(Vector* pixels, const Vector* points) {
    UNROLLED for (int k = 0; k < kPixels; ++k) {
      Combination pixel;
      pixel.add(kMatrix[0][k], points[0]);
      pixel.add(kMatrix[kPoints - 1][k], points[kPoints - 1]);
      UNROLLED for (int i = 1; i < kPoints - 1; i += 2) {
        pixel.add(kMatrix[i][k], k % 2 == 0 ? hn::Add(points[i], points[i + 1])
                                            : hn::Sub(points[i], points[i + 1]));
      }
      pixels[k] = pixel.sum();
    }
  }

  static void toPoints(const TileTransform& tile) {
    const auto [points, pointStride, pixels, places] = tile;
    Vector in[kPixels], out[kPoints], half[kPoints][kPixels];
    for (int64_t lane = 0; lane < 2 * kLanes; lane += kLanes) {
      for (int x = 0; x < kPixels; ++x) {
        UNROLLED for (int y = 0; y < kPixels; ++y) {
          in[y] = hn::LoadU(Tag(), pixels + lane + places[y * kPixels + x]);
        }
        lineToPoints(out, in);
        UNROLLED for (int y = 0; y < kPoints; ++y) half[y][x] = out[y];
      }
      for (int y = 0; y < kPoints; ++y) {
        lineToPoints(out, half[y]);
        UNROLLED for (int x = 0; x < kPoints; ++x) {
          hn::StoreU(out[x], Tag(), points + lane + (y * kPoints + x) * pointStride);
        }
      }
    }
  }

  static void fromPoints(const TileTransform& tile) {
    const auto [points, pointStride, pixels, places] = tile;
    Vector in[kPoints], out[kPixels], half[kPixels][kPoints];
    for (int64_t lane = 0; lane < 2 * kLanes; lane += kLanes) {
      for (int y = 0; y < kPoints; ++y) {
        UNROLLED for (int x = 0; x < kPoints; ++x) {
          in[x] = hn::LoadU(Tag(), points + lane + (y * kPoints + x) * pointStride);
        }
        lineFromPoints(out, in);
        UNROLLED for (int x = 0; x < kPixels; ++x) half[x][y] = out[x];
      }
      for (int x = 0; x < kPixels; ++x) {
        lineFromPoints(out, half[x]);
        UNROLLED for (int y = 0; y < kPixels; ++y) {
          hn::StoreU(out[y], Tag(), pixels + lane + places[y * kPixels + x]);
        }
      }
    }
  }
};

template <int kWindow>
WinogradLoops winogradLoops() {
  constexpr int kPoints = kWindow + kWinogradOutputSide - 1;
  using Weights = Transform<winograd::kEvaluation<kPoints, kWindow>>;
  using Outputs = Transform<winograd::kEvaluation<kPoints, kWinogradOutputSide>>;
  return {Transform<winograd::kInterpolation<kPoints>>::toPoints, Weights::toPoints,
          Weights::fromPoints, Outputs::toPoints, Outputs::fromPoints};
}

void listConvolutionLoops(ConvolutionLoops& loops) {
  loops = {kLanes, multiply<1>, multiply<2>, transpose, winogradLoops<3>(), winogradLoops<5>()};
}

}  // namespace
}  // namespace math::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace math {

HWY_EXPORT(listConvolutionLoops);

ConvolutionLoops convolutionLoops() {
  ConvolutionLoops loops{};
  HWY_DYNAMIC_DISPATCH(listConvolutionLoops)(loops);
  return loops;
}

}  // namespace math
#endif
