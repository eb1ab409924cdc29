#include "math/operation.h"

#include <fmt/core.h>

#include <algorithm>

#include "math/kernels/kernels.h"

namespace math {
namespace {

std::string shapeOf(const View& view, bool transposed = false) {
  return fmt::format("{} x {}{}", view.rows, view.columns, transposed ? " transposed" : "");
}

}  // namespace

int KernelCall::clearedColumns(int index) const {
  if (index >= std::ssize(operands)) return 0;
  const View& view = operands[index].view;
  const bool sharesRows = view && view.live.buffer != nullptr && view.live == domain.live;
  return sharesRows && operands[index].access == Access::kAssign ? static_cast<int>(view.columns)
                                                                 : 0;
}

KernelCall SparseProduct::asKernelCall() const {
  KernelCall call{
      kernels::sumEntries.id, c.view, {c, {b}, {a.starts}, {a.indices}, {a.values}}, {}};
  call.operands[0].isOwnRowOnly = true;
  // Short rows are better off with a lane each.
  constexpr int64_t kLeastEntriesToSpread = 8;
  if (c.view.columns == 1 && a.entryCapacity >= kLeastEntriesToSpread * a.rows()) {
    call.kernel = kernels::dotEntries.id;
    call.domain.columns = a.entryCapacity / a.rows();
  }
  return call;
}

KernelCall Operation::asKernelCall() const {
  const auto* call = std::get_if<KernelCall>(&work);
  return call != nullptr ? *call : std::get<SparseProduct>(work).asKernelCall();
}

std::string Operation::describe() const {
  if (const auto* call = std::get_if<KernelCall>(&work)) {
    return fmt::format("{}: {} over {}", origin, kernelName(call->kernel), shapeOf(call->domain));
  }
  if (const auto* dense = std::get_if<DenseProduct>(&work)) {
    return fmt::format("{}: the product of {} and {}", origin, shapeOf(dense->a, dense->transposeA),
                       shapeOf(dense->b, dense->transposeB));
  }
  if (const auto* convolution = std::get_if<Convolution>(&work)) {
    return fmt::format("{}: the convolution of {} and {}", origin, shapeOf(convolution->a),
                       shapeOf(convolution->b));
  }
  if (std::holds_alternative<std::shared_ptr<const Loop>>(work)) return origin + ": a loop";
  if (std::holds_alternative<std::shared_ptr<const Exchange>>(work))
    return origin + ": an exchange";
  const auto& sparse = std::get<SparseProduct>(work);
  return fmt::format("{}: the product of {} sparse rows with up to {} entries and {}", origin,
                     sparse.a.rows(), sparse.a.entryCapacity, shapeOf(sparse.b));
}

void* addressOf(const Buffer* buffer, int64_t offset) {
  return buffer != nullptr ? static_cast<float*>(buffer->handle()) + offset : nullptr;
}

BoundCall bindAddresses(const KernelCall& call) {
  BoundCall bound{};
  bound.liveRows = static_cast<int*>(addressOf(call.domain.live.buffer, call.domain.live.offset));
  bound.kernel = call.kernel;
  bound.rows = static_cast<int>(call.domain.rows);
  bound.columns = static_cast<int>(call.domain.columns);
  for (int i = 0; i < kMostClearedOperands; ++i) bound.clearedColumns[i] = call.clearedColumns(i);
  std::ranges::copy(call.numbers, bound.numbers);
  std::ranges::transform(call.operands, bound.operands, [](const Operand& operand) {
    return BoundCall::Operand{addressOf(operand.view.buffer, operand.view.offset),
                              static_cast<int>(operand.view.stride),
                              operand.access == Access::kAdd ? 1 : 0};
  });
  return bound;
}

}  // namespace math
