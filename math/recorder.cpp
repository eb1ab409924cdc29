#include "math/recorder.h"

#include <algorithm>
#include <limits>

#include "math/error.h"

namespace math {
namespace {

bool isEmpty(const View& view) { return view.rows == 0 || view.columns == 0; }

int64_t endOf(const View& view) {
  return view.offset + (view.rows - 1) * view.stride + view.columns;
}

bool overlap(const View& a, const View& b) {
  if (!a || a.buffer != b.buffer || endOf(a) <= b.offset || endOf(b) <= a.offset) return false;
  if (a.stride != b.stride) return true;
  // Column ranges of one matrix interleave without touching.
  const int64_t shift = ((b.offset - a.offset) % a.stride + a.stride) % a.stride;
  return shift < a.columns || shift + b.columns > a.stride;
}

bool conflict(const std::vector<Operand>& earlier, const std::vector<Operand>& later) {
  return std::ranges::any_of(earlier, [&](const Operand& a) {
    return std::ranges::any_of(later, [&](const Operand& b) {
      return (a.access != Access::kRead || b.access != Access::kRead) && overlap(a.view, b.view);
    });
  });
}

// Kernels and libraries count rows and columns in 32 bits, and step a little past the end.
bool isAddressable(const View& view) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max() - (1 << 16);
  return std::max({view.rows, view.columns, view.stride}) <= kLimit;
}

}  // namespace

void Recorder::record(KernelCall call) {
  if (isEmpty(call.domain)) return;
  auto operands = call.operands;
  schedule({std::move(call), origin_, 0, {}}, std::move(operands));
}

void Recorder::multiply(const Target& c, const Factor& a, const Factor& b) {
  const DenseProduct product{c, a.view, b.view, a.isTransposed, b.isTransposed};
  const Operation operation{product, origin_, 0, {}};
  if (c.view.rows != (a.isTransposed ? a.view.columns : a.view.rows) ||
      c.view.columns != (b.isTransposed ? b.view.rows : b.view.columns) ||
      product.depth() != (b.isTransposed ? b.view.columns : b.view.rows)) {
    throw Error("{} cannot give {} x {}", operation.describe(), c.view.rows, c.view.columns);
  }
  if (isEmpty(c.view)) return;
  if (product.depth() == 0) return map(kernels::fill, c, 0);
  schedule(operation, {c, {a.view}, {b.view}});
}

void Recorder::multiply(const Target& c, const SparseView& a, const View& b) {
  if (isEmpty(c.view)) return;
  if (a.entryCapacity == 0) return map(kernels::fill, c, 0);
  schedule({SparseProduct{c, a, b}, origin_, 0, {}}, {c, {a.starts}, {a.indices}, {a.values}, {b}});
}

void Recorder::schedule(Operation operation, std::vector<Operand> operands) {
  if (!std::ranges::all_of(operands, isAddressable, &Operand::view)) {
    throw Error("{}: a matrix may have about 2.1 billion rows or columns at most",
                operation.describe());
  }
  operation.id = static_cast<int>(recorded_.size());
  Recorded entry{std::move(operands), firstWave_, std::vector<bool>(recorded_.size())};
  for (int id = operation.id - 1; id >= 0; --id) {
    const Recorded& earlier = recorded_[id];
    if (entry.follows[id] || !conflict(earlier.operands, entry.operands)) continue;
    operation.after.push_back(id);
    entry.wave = std::max(entry.wave, earlier.wave + 1);
    entry.follows[id] = true;
    for (int ancestor = 0; ancestor < id; ++ancestor) {
      if (earlier.follows[ancestor]) entry.follows[ancestor] = true;
    }
  }
  if (entry.wave == std::ssize(waves_)) waves_.emplace_back();
  waves_[entry.wave].operations.push_back(std::move(operation));
  recorded_.push_back(std::move(entry));
}

}  // namespace math
