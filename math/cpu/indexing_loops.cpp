// A shared kernel takes one vector of a row through all its entries, and finds each entry anew for
// the next vector. These loops hold many vectors in registers instead.
#include "math/cpu/indexing_loops.h"

#include <algorithm>
#include <array>
#include <utility>

#include "math/cpu/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/indexing_loops.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace math::indexing::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 8>;
constexpr int kLanes = hn::MaxLanes(Tag());
constexpr int kMostVectors = 8;
constexpr int kLineFloats = 16;

constexpr KernelId kGather = kernelIdOf("gatherRows");
constexpr KernelId kSum = kernelIdOf("sumEntries");
constexpr KernelId kScatter = kernelIdOf("scatterSums");
constexpr KernelId kDot = kernelIdOf("dotEntries");

// y[rowIds[r]] = the sum of weights[k] * source[indices[k]] for k from starts[r] to starts[r + 1]
// - 1. A gather has no starts, and an entry for each row unless its id is -1.
struct Sums {
  explicit Sums(const BoundCall& call)
      : y(static_cast<float*>(call.operands[0].data)),
        source(static_cast<const float*>(call.operands[1].data)),
        yStride(call.operands[0].stride),
        sourceStride(call.operands[1].stride),
        adds(call.operands[0].adds != 0) {
    const BoundCall::Operand* next = &call.operands[2];
    if (call.kernel != kGather) starts = static_cast<const int32_t*>(next++->data);
    indices = static_cast<const int32_t*>(next++->data);
    weights = static_cast<const float*>(next++->data);
    if (call.kernel == kScatter) rowIds = static_cast<const int32_t*>(next->data);
  }

  float* y;
  const float* source;
  int64_t yStride, sourceStride;
  bool adds;
  const int32_t *starts = nullptr, *indices = nullptr, *rowIds = nullptr;
  const float* weights = nullptr;
};

// For the columns from `first` to `first` + `width` - 1. The last vector overlaps the one before.
template <int... kVector>
HWY_INLINE void sumBlock(const Sums& s, float* y, int begin, int end, int total, int first,
                         int width, std::integer_sequence<int, kVector...> /*vectors*/) {
  constexpr int kVectors = sizeof...(kVector);
  constexpr int kAhead = kVectors * kLanes > 2 * kLineFloats ? 12 : 24;  // entries
  const auto offset = [=](int vector) {
    return vector + 1 < kVectors ? vector * kLanes : width - kLanes;
  };
  const float* source = s.source + first;
  y += first;
  hn::Vec<Tag> sums[] = {(s.adds ? hn::LoadU(Tag(), y + offset(kVector)) : hn::Zero(Tag()))...};
  for (int k = begin; k < end; ++k) {
    const float* later = source + s.indices[std::min(k + kAhead, total - 1)] * s.sourceStride;
    ((kVector * kLanes % kLineFloats == 0 ? __builtin_prefetch(later + offset(kVector)) : void()),
     ...);
    __builtin_prefetch(later + width - 1);
    const float* row = source + s.indices[k] * s.sourceStride;
    const auto weight = hn::Set(Tag(), s.weights != nullptr ? s.weights[k] : 1);
    ((sums[kVector] = hn::MulAdd(weight, hn::LoadU(Tag(), row + offset(kVector)), sums[kVector])),
     ...);
  }
  (hn::StoreU(sums[kVector], Tag(), y + offset(kVector)), ...);
}

// A row is cut into blocks of kMostVectors, and a last one of two or more, if it has two.
constexpr int vectorsOfLastBlock(int columns) {
  const int vectors = (columns + kLanes - 1) / kLanes;
  return vectors == 1 ? 1 : (vectors - 2) % kMostVectors + 2;
}

template <int kLastVectors>
void sumRows(const BoundCall& call, const KernelTile& tile) {
  constexpr int kBlock = kMostVectors * kLanes;
  constexpr int kRowsAhead = 4;
  const Sums s(call);
  const int columns = call.columns, endRow = tile.endRow;
  const int total = s.starts != nullptr ? s.starts[tile.liveRows] : tile.liveRows;
  for (int row = tile.firstRow; row < endRow; ++row) {
    const int begin = s.starts != nullptr ? s.starts[row] : row;
    const int end =
        s.starts != nullptr ? s.starts[row + 1] : row + static_cast<int>(s.indices[row] >= 0);
    float* y = s.y + (s.rowIds != nullptr ? s.rowIds[row] : row) * s.yStride;
    if (s.rowIds != nullptr && row + kRowsAhead < endRow) {
      const float* later = s.y + s.rowIds[row + kRowsAhead] * s.yStride;
      for (int column = 0; column < columns; column += kLineFloats)
        __builtin_prefetch(later + column, 1);
    }
    int first = 0;
    for (; columns - first > kLastVectors * kLanes; first += kBlock) {
      sumBlock(s, y, begin, end, total, first, kBlock,
               std::make_integer_sequence<int, kMostVectors>());
    }
    sumBlock(s, y, begin, end, total, first, columns - first,
             std::make_integer_sequence<int, kLastVectors>());
  }
}

template <bool kIsWeighted>
void dotRows(const BoundCall& call, const KernelTile& tile) {
  constexpr int kAhead = 96;  // entries
  const Sums s(call);
  const int last = s.starts[tile.liveRows] - 1;
  for (int row = tile.firstRow; row < tile.endRow; ++row) {
    const int64_t begin = s.starts[row], end = s.starts[row + 1];
    const int32_t* later = s.indices + std::min<int64_t>(kAhead, last + 1 - end);
    float sum = 0;
#pragma GCC unroll 2
    for (int64_t k = begin; k < end; ++k) {
      __builtin_prefetch(s.source + later[k] * s.sourceStride);
      sum += (kIsWeighted ? s.weights[k] : 1) * s.source[s.indices[k] * s.sourceStride];
    }
    float& y = s.y[row * s.yStride];
    y = s.adds ? y + sum : sum;
  }
}

template <int... kIndex>
KernelLoop sumLoop(int lastVectors, std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array<KernelLoop, sizeof...(kIndex)>{
      onWholeRows<sumRows<kIndex + 1>>...}[lastVectors - 1];
}

}  // namespace

KernelLoop chooseLoop(const BoundCall& call) {  // NOLINT(misc-use-internal-linkage)
  if (call.kernel != kGather && call.kernel != kSum && call.kernel != kScatter &&
      call.kernel != kDot) {
    return nullptr;
  }
  const Sums s(call);
  const int operands = call.kernel == kGather ? 4 : call.kernel == kScatter ? 6 : 5;
  const auto isStrided = [](const BoundCall::Operand& list) {
    return list.data != nullptr && list.stride != 1;
  };
  if (s.indices == nullptr || std::any_of(call.operands + 2, call.operands + operands, isStrided)) {
    return nullptr;
  }
  if (call.kernel == kDot) return s.weights != nullptr ? dotRows<true> : dotRows<false>;
  if (call.columns < kLanes) return nullptr;
  return sumLoop(vectorsOfLastBlock(call.columns),
                 std::make_integer_sequence<int, kMostVectors + 1>());
}

}  // namespace math::indexing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace math {
namespace indexing {
HWY_EXPORT(chooseLoop);
}

KernelLoop indexingLoop(const BoundCall& call) {
  using namespace indexing;
  return HWY_DYNAMIC_DISPATCH(chooseLoop)(call);
}

}  // namespace math
#endif
