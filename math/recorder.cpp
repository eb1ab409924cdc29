#include "math/recorder.h"

#include <algorithm>
#include <iterator>
#include <limits>

#include "math/error.h"
#include "math/exchange.h"

namespace math {
namespace {

bool isEmpty(const View& view) { return view.rows == 0 || view.columns == 0; }

// Kernels and libraries count rows and columns in 32 bits, and step a little past the end.
bool isAddressable(const View& view) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max() - (1 << 16);
  return std::max({view.rows, view.columns, view.stride}) <= kLimit;
}

// The shared kernels add up a row's entries one after another, and cuSPARSE's repeatable product
// takes some thirty times less for each. So it wins only for a few long rows.
bool isWorthLibrary(const SparseProduct& product) {
  constexpr int64_t kMostRows = 24;
  constexpr int64_t kLeastRowLength = 512;
  const SparseView& a = product.a;
  return product.b.columns > 1 && a.rows() <= kMostRows &&
         a.entryCapacity >= kLeastRowLength * a.rows();
}

}  // namespace

void Recorder::record(KernelCall call) {
  if (isEmpty(call.domain)) return;
  auto operands = call.operands;
  if (call.domain.live.isComputed) operands.push_back({call.domain.liveCount()});
  schedule({.work = std::move(call), .origin = origin_}, std::move(operands));
}

void Recorder::multiply(const Target& c, const Factor& a, const Factor& b) {
  const DenseProduct product{c, a.view, b.view, a.isTransposed, b.isTransposed};
  const Operation operation{.work = product, .origin = origin_};
  if (c.view.rows != (a.isTransposed ? a.view.columns : a.view.rows) ||
      c.view.columns != (b.isTransposed ? b.view.rows : b.view.columns) ||
      product.depth() != (b.isTransposed ? b.view.columns : b.view.rows)) {
    throw Error("{} cannot give {} x {}", operation.describe(), c.view.rows, c.view.columns);
  }
  if (isEmpty(c.view)) return;
  if (product.depth() == 0) return map(kernels::fill, c, 0);
  if (!multiplyThin(product)) schedule(operation, {c, {a.view}, {b.view}});
}

// A product with a vector is a kernel, which can join a chain.
bool Recorder::multiplyThin(const DenseProduct& product) {
  const auto& [c, a, b, transposeA, transposeB] = product;
  if (transposeA || !b.isContiguous() || std::min(b.rows, b.columns) > 1) return false;
  const View vectorInEveryRow{b.buffer, b.offset, a.rows, b.rows * b.columns, 0};
  if (c.view.columns == 1) {
    launch(kernels::dotRows, a, c, a, vectorInEveryRow);
  } else {
    map(kernels::scaleRows, c, vectorInEveryRow, a);
  }
  return true;
}

void Recorder::multiply(const Target& c, const SparseView& a, const View& b) {
  if (isEmpty(c.view)) return;
  if (a.entryCapacity == 0) return map(kernels::fill, c, 0);
  const SparseProduct product{c, a, b};
  if (!prefersSparseLibrary_ && !isWorthLibrary(product)) return record(product.asKernelCall());
  schedule({.work = product, .origin = origin_}, {c, {a.starts}, {a.indices}, {a.values}, {b}});
}

void Recorder::convolve(Convolution::Pass pass, const ConvolutionShape& shape, const Target& c,
                        const View& a, const View& b) {
  if (isEmpty(a)) return map(kernels::fill, c, 0);
  const Convolution convolution{pass, shape, c.view, c.access == Access::kAdd, a, b};
  schedule({.work = convolution, .origin = origin_}, {c, {a}, {b}});
}

void Recorder::schedule(Operation operation, std::vector<Operand> operands) {
  if (!std::ranges::all_of(operands, isAddressable, &Operand::view)) {
    throw Error("{}: a matrix may have about 2.1 billion rows or columns at most",
                operation.describe());
  }
  for (size_t i = operands.size(); i-- > 0;) {
    if (operands[i].view.live.isComputed) operands.push_back({operands[i].view.liveCount()});
  }
  record(Recorded{std::move(operation), std::move(operands)});
}

void Recorder::record(Recorded recorded) {
  recorded.startsPhase |= std::exchange(startsPhase_, false);
  entries_.emplace_back(std::move(recorded));
}

void Recorder::recordLater(std::function<void(Recorder&)> record) {
  entries_.emplace_back(std::move(record));
}

void Recorder::startPhase() { startsPhase_ = true; }

Recorder Recorder::split() {
  Recorder earlier;
  earlier.entries_ = std::exchange(entries_, {});
  return earlier;
}

std::vector<Recorded> Recorder::take() {
  std::vector<Recorded> all;
  for (auto& entry : std::exchange(entries_, {})) {
    if (auto* recorded = std::get_if<Recorded>(&entry)) {
      all.push_back(std::move(*recorded));
      continue;
    }
    Recorder late;
    std::get<1>(entry)(late);
    std::ranges::move(late.take(), std::back_inserter(all));
  }
  return all;
}

std::vector<Wave> Recorder::finish() {
  Scheduler scheduler;
  std::vector<Wave> waves;
  const auto finishPiece = [&] {
    std::ranges::move(scheduler.finish(), std::back_inserter(waves));
  };
  for (Recorded& recorded : take()) {
    if (exchangeOf(recorded.operation) != nullptr) {
      finishPiece();
      waves.emplace_back().chains.push_back({std::move(recorded.operation)});
      continue;
    }
    if (recorded.startsPhase) scheduler.startPhase();
    scheduler.add(std::move(recorded.operation), std::move(recorded.operands));
  }
  finishPiece();
  return waves;
}

}  // namespace math
