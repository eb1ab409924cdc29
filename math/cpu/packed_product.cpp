#include "math/cpu/packed_product.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>

#include "math/cpu/vector_targets.h"
#include "math/error.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/packed_product.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace math::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
constexpr int kLanes = hn::MaxLanes(Tag());
// A tile's twelve sums and its factors just fill sixteen registers.
constexpr int kWidth = 2 * kLanes;
constexpr int kTileRows = 6;

template <int kRows>
HWY_INLINE void multiplyTile(const float* a, int64_t aStride, const float* panel,
                             const float* ahead, int64_t depth, float* c, int64_t cStride,
                             bool adds) {
  const Tag tag;
  hn::Vec<Tag> left[kRows];
  hn::Vec<Tag> right[kRows];
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
    left[row] = adds ? hn::LoadU(tag, c + row * cStride) : hn::Zero(tag);
    right[row] = adds ? hn::LoadU(tag, c + row * cStride + kLanes) : hn::Zero(tag);
  }
#pragma GCC unroll 4
  for (int64_t k = 0; k < depth; ++k) {
    const auto b0 = hn::Load(tag, panel + k * kWidth);
    const auto b1 = hn::Load(tag, panel + k * kWidth + kLanes);
    __builtin_prefetch(ahead + k * kLanes / 2, 0, 2);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const auto x = hn::Set(tag, a[row * aStride + k]);
      left[row] = hn::MulAdd(x, b0, left[row]);
      right[row] = hn::MulAdd(x, b1, right[row]);
    }
  }
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
    hn::StoreU(left[row], tag, c + row * cStride);
    hn::StoreU(right[row], tag, c + row * cStride + kLanes);
  }
}

template <int kMostRows = kTileRows, class... Arguments>
HWY_INLINE void multiplyRows(int rows, Arguments... arguments) {
  if (rows == kMostRows) return multiplyTile<kMostRows>(arguments...);
  if constexpr (kMostRows > 1) multiplyRows<kMostRows - 1>(rows, arguments...);
}

int panelWidth() { return kWidth; }

void copyToPanel(const float* from, int64_t down, int64_t across, int64_t rows, int64_t columns,
                 float* to) {
  for (int64_t row = 0; row < rows; ++row, from += down, to += kWidth) {
    if (across == 1 && columns == kWidth) {
      hwy::CopyBytes<kWidth * sizeof(float)>(from, to);
      continue;
    }
    for (int64_t column = 0; column < kWidth; ++column)
      to[column] = column < columns ? from[column * across] : 0;
  }
}

// c = a * panel, for a panel of `depth` rows, of which the first `columns` count.
void multiplyPanel(const float* a, int64_t aStride, int rows, const float* panel, int64_t depth,
                   int columns, float* c, int64_t cStride, bool adds) {
  // Tiles are of nearly equal height, since a low one would wait for its own sums.
  const int tiles = (rows + kTileRows - 1) / kTileRows;
  for (int tile = 0; tile < tiles; ++tile) {
    const int height = rows / (tiles - tile);
    // Each of the first four tiles fetches a quarter of the next panel.
    const float* ahead = panel + depth * kWidth + std::min(tile, 3) * depth * kWidth / 4;
    float edge[kTileRows * kWidth];
    const bool isEdge = columns < kWidth;
    for (int64_t row = 0; isEdge && row < height; ++row) {
      std::fill(std::copy_n(c + row * cStride, columns, edge + row * kWidth),
                edge + (row + 1) * kWidth, 0.0F);
    }
    multiplyRows(height, a, aStride, panel, ahead, depth, isEdge ? edge : c,
                 isEdge ? kWidth : cStride, adds);
    for (int64_t row = 0; isEdge && row < height; ++row) {
      std::copy_n(edge + row * kWidth, columns, c + row * cStride);
    }
    a += height * aStride;
    c += height * cStride;
    rows -= height;
  }
}

}  // namespace
}  // namespace math::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace math {
namespace {

HWY_EXPORT(panelWidth);
HWY_EXPORT(copyToPanel);
HWY_EXPORT(multiplyPanel);

// A panel of this depth stays in the nearest cache, and so many rows of `a` in the next.
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockRows = 192;

}  // namespace

// For each block of op(b)'s rows: panels of `width` columns, each of them row-major.
struct PackedProduct::Panels {
  int64_t width;
  int64_t count;
  hwy::AlignedFreeUniquePtr<float[]> values;

  float* at(Span block, int64_t panel) const {
    return values.get() + (block.begin * count + panel * block.size()) * width;
  }
};

PackedProduct::PackedProduct(const DenseProduct& product) : product_(product) {
  const int64_t width = HWY_DYNAMIC_DISPATCH(panelWidth)();
  const int64_t count = (product.c.view.columns + width - 1) / width;
  const int64_t size = (count * product.depth() + kBlockDepth) * width;  // with room to prefetch
  panels_ = std::make_unique<Panels>(Panels{width, count, hwy::AllocateAligned<float>(size)});
  if (!panels_->values)
    throw MachineError("cannot allocate {} bytes of memory", size * kElementBytes);
}

PackedProduct::~PackedProduct() = default;

void PackedProduct::pack(const Addresses& addresses, int part, int parts) {
  const View& b = product_.b;
  const float* from = addresses.of<float>(b.buffer, b.offset);
  const int64_t down = product_.transposeB ? 1 : b.stride;
  const int64_t across = product_.transposeB ? b.stride : 1;
  const int64_t width = panels_->width;
  const Span panels = partOf(panels_->count, part, parts, 1);
  const auto copyRows = HWY_DYNAMIC_DISPATCH(copyToPanel);
  for (int64_t first = 0; first < product_.depth(); first += kBlockDepth) {
    const Span block{first, std::min(product_.depth(), first + kBlockDepth)};
    // In the order of b's memory, which the hardware then fetches ahead.
    const int64_t run = product_.transposeB ? block.size() : 1;
    for (int64_t top = block.begin; top < block.end; top += run) {
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        copyRows(from + top * down + panel * width * across, down, across, run,
                 std::min(width, product_.c.view.columns - panel * width),
                 panels_->at(block, panel) + (top - block.begin) * width);
      }
    }
  }
}

double PackedProduct::nanoseconds() const {
  constexpr double kPerMultiplyAdd = 0.03;
  constexpr int64_t kRowsToReadWeights = 2;
  const View& c = product_.c.view;
  return kPerMultiplyAdd *
         static_cast<double>((c.rows + kRowsToReadWeights) * c.columns * product_.depth());
}

// Dividing the columns leaves each core's cache only its part of the weights to hold.
void PackedProduct::run(const Addresses& addresses, int part, int parts) {
  const int64_t live = addresses.liveRows(product_.c.view);
  if (live * 4 >= product_.c.view.columns) {
    runRows(addresses, partOf(live, part, parts, 1), live);
  } else {
    multiply(addresses, {0, live}, partOf(panels_->count, part, parts, 1));
  }
}

void PackedProduct::runRows(const Addresses& addresses, Span rows, int64_t /*live*/) {
  multiply(addresses, rows, {0, panels_->count});
}

void PackedProduct::multiply(const Addresses& addresses, Span rows, Span panels) const {
  const View& a = product_.a;
  const View& c = product_.c.view;
  const int64_t width = panels_->width;
  const auto multiplyOne = HWY_DYNAMIC_DISPATCH(multiplyPanel);
  for (int64_t row = rows.begin; row < rows.end; row += kBlockRows) {
    const auto height = static_cast<int>(std::min(kBlockRows, rows.end - row));
    const float* from = addresses.of<float>(a.buffer, a.offset + row * a.stride);
    float* to = addresses.of<float>(c.buffer, c.offset + row * c.stride);
    for (int64_t first = 0; first < a.columns; first += kBlockDepth) {
      const Span block{first, std::min(a.columns, first + kBlockDepth)};
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        multiplyOne(from + first, a.stride, height, panels_->at(block, panel), block.size(),
                    static_cast<int>(std::min(width, c.columns - panel * width)),
                    to + panel * width, c.stride, first > 0 || product_.c.access == Access::kAdd);
      }
    }
  }
}

}  // namespace math
#endif
