#include "benchmarks/layers/traffic.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "math/loop.h"

namespace benchmarks {
namespace {

using math::Access;
using math::Operand;
using math::View;

const math::Loop* loopOf(const math::Operation& operation) {
  const auto* loop = std::get_if<std::shared_ptr<const math::Loop>>(&operation.work);
  return loop != nullptr ? loop->get() : nullptr;
}

Operations bodyOf(const math::Loop& loop) {
  Operations body;
  for (const math::Wave& wave : loop.body) {
    for (const math::Chain& chain : wave.chains)
      body.insert(body.end(), chain.begin(), chain.end());
  }
  return body;
}

struct Use {
  Operand operand;
  int64_t rows;  // that it can reach
};

void listUses(const math::Operation& operation, std::vector<Use>& uses) {
  std::vector<Operand> operands;
  int64_t indexedRows = 0;
  if (const math::Loop* loop = loopOf(operation)) {
    const size_t first = uses.size();
    for (const math::Operation& inner : bodyOf(*loop)) listUses(inner, uses);
    for (size_t i = first; i < uses.size(); ++i) {
      uses[i].rows = std::min(uses[i].operand.view.rows, uses[i].rows * loop->feeds.rows);
    }
  } else if (const auto* dense = std::get_if<math::DenseProduct>(&operation.work)) {
    operands = {dense->c, {dense->a}, {dense->b}};
  } else if (const auto* sliding = std::get_if<math::Convolution>(&operation.work)) {
    operands = {
        {sliding->c, sliding->adds ? Access::kAdd : Access::kAssign}, {sliding->a}, {sliding->b}};
  } else {
    const math::KernelCall call = operation.asKernelCall();
    operands = call.operands;
    for (const Operand& operand : operands) {
      if (operand.view.live.buffer != nullptr)
        indexedRows = std::max(indexedRows, operand.view.rows);
    }
    indexedRows = std::max(indexedRows, call.domain.rows);
  }
  for (const Operand& operand : operands) {
    const View& view = operand.view;
    if (!view) continue;
    // A kernel reads no more of a table than the batch has ids.
    const bool isTable = indexedRows > 0 && view.live.buffer == nullptr;
    uses.push_back({operand, view.stride == 0 ? 1
                             : isTable        ? std::min(view.rows, indexedRows)
                                              : view.rows});
  }
}

std::vector<Use> usesOf(const Operations& operations) {
  std::vector<Use> uses;
  for (const math::Operation& operation : operations) listUses(operation, uses);
  return uses;
}

bool overlap(const View& a, const View& b) {
  const auto end = [](const View& view) {
    return view.offset + (view.rows - 1) * view.stride + view.columns;
  };
  return a.buffer == b.buffer && a.offset < end(b) && b.offset < end(a);
}

}  // namespace

double leastBytes(const Operations& part, const Operations& ofOtherLayers) {
  const std::vector<Use> others = usesOf(ofOtherLayers);
  // Only the workspace has memory that a layer keeps to itself, and the costs are assigned there.
  const auto assigned =
      std::ranges::find(others, Access::kAssign, [](const Use& use) { return use.operand.access; });
  const math::Buffer* workspace = assigned->operand.view.buffer;
  struct Array {
    double elements = 0;
    bool isRead = false, isWritten = false;
  };
  std::map<std::tuple<const math::Buffer*, int64_t>, Array> arrays;
  for (const auto& [operand, rows] : usesOf(part)) {
    const View& view = operand.view;
    const auto isSame = [&](const Use& other) { return overlap(view, other.operand.view); };
    if (view.buffer == workspace && std::ranges::none_of(others, isSame)) continue;
    Array& array = arrays[{view.buffer, view.offset}];
    array.elements = std::max(array.elements, static_cast<double>(rows * view.columns));
    array.isRead |= !array.isWritten && operand.access != Access::kAssign;
    array.isWritten |= operand.access != Access::kRead;
  }
  double elements = 0;
  for (const auto& [place, array] : arrays) {
    elements += array.elements * (array.isRead && array.isWritten ? 2 : 1);
  }
  return elements * math::kElementBytes;
}

double productArithmetic(const Operations& part) {
  double total = 0;
  for (const math::Operation& operation : part) {
    if (const math::Loop* loop = loopOf(operation)) {
      total += static_cast<double>(loop->feeds.rows) * productArithmetic(bodyOf(*loop));
    } else if (const auto* dense = std::get_if<math::DenseProduct>(&operation.work)) {
      total += 2 * static_cast<double>(dense->c.view.rows * dense->c.view.columns * dense->depth());
    } else if (const auto* sliding = std::get_if<math::Convolution>(&operation.work)) {
      const math::ConvolutionShape& shape = sliding->shape;
      total += 2 * static_cast<double>(sliding->a.rows * shape.positions() * shape.filters *
                                       shape.groupChannels() * shape.taps());
    }
  }
  return total;
}

}  // namespace benchmarks
