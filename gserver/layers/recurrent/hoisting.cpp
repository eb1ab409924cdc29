#include "gserver/layers/recurrent/hoisting.h"

#include <algorithm>

#include "math/kernels/recurrent/kernels.h"

namespace gserver {
namespace {

namespace kernels = math::kernels;
using math::Access;
using math::DenseProduct;
using math::KernelCall;
using math::Operand;
using math::Recorded;
using math::View;

const DenseProduct* asProduct(const Recorded& recorded) {
  return std::get_if<DenseProduct>(&recorded.operation.work);
}

template <class... Kernels>
bool calls(const Recorded& recorded, Kernels... kernels) {
  const auto* call = std::get_if<KernelCall>(&recorded.operation.work);
  return call != nullptr && ((call->kernel == kernels.id) || ...);
}

bool isWritten(const View& view, const std::vector<Recorded>& operations) {
  return std::ranges::any_of(operations, [&](const Recorded& recorded) {
    return std::ranges::any_of(recorded.operands, [&](const Operand& operand) {
      return operand.access != Access::kRead && math::overlap(operand.view, view);
    });
  });
}

// Whether one launch over the rows of all steps would do what a launch for each step does.
bool isRowWise(const Layout& body, const Recorded& recorded, const std::vector<Recorded>& all) {
  const auto isConstant = [&](const View& view) {
    return !body.owns(view) && !isWritten(view, all);
  };
  if (const DenseProduct* product = asProduct(recorded)) {
    const Extent rows = extentOfRows(body, product->a);
    if (rows == Extent::kNone) return false;
    if (!product->transposeA) {
      return extentOfRows(body, product->c.view) == rows && isConstant(product->b);
    }
    return !product->transposeB && extentOfRows(body, product->b) == rows &&
           product->c.access == Access::kAdd && !body.owns(product->c.view);
  }
  const auto* call = std::get_if<KernelCall>(&recorded.operation.work);
  const Extent rows = call != nullptr ? body.extentOf(call->domain) : Extent::kNone;
  return rows != Extent::kNone && std::ranges::all_of(call->operands, [&](const Operand& operand) {
           if (body.owns(operand.view)) {
             return operand.isOwnRowOnly && extentOfRows(body, operand.view) == rows;
           }
           return isConstant(operand.view) || calls(recorded, kernels::placeRows);
         });
}

enum class Order : uint8_t {
  kFree,
  kTermsOfSum,  // either may come first, if the first one assigns
  kFixed,
};

Order orderOf(const Recorded& earlier, const Recorded& later) {
  const bool canAdd = asProduct(earlier) != nullptr ||
                      calls(earlier, kernels::scaleShift, kernels::gatherRows, kernels::sumEntries,
                            kernels::pickRows, kernels::chooseRows);
  Order order = Order::kFree;
  for (const Operand& a : earlier.operands) {
    for (const Operand& b : later.operands) {
      if (a.access == Access::kRead && b.access == Access::kRead) continue;
      if (!math::overlap(a.view, b.view)) continue;
      const bool puts = a.access == Access::kAdd || (a.access == Access::kAssign && canAdd);
      if (!puts || b.access != Access::kAdd || a.view != b.view) return Order::kFixed;
      order = Order::kTermsOfSum;
    }
  }
  return order;
}

void setAccess(Recorded& recorded, Access access) {
  recorded.operands[0].access = access;
  auto& work = recorded.operation.work;
  if (auto* call = std::get_if<KernelCall>(&work)) call->operands[0].access = access;
  if (auto* product = std::get_if<DenseProduct>(&work)) product->c.access = access;
}

}  // namespace

Extent extentOfRows(const Layout& body, const View& view) {
  const auto array = body.arrayOf(view);
  if (!array) return Extent::kNone;
  const View& all = array->view;
  const bool linesUp = view.rows == all.rows && view.live == all.live &&
                       view.stride == all.stride &&
                       view.offset + view.columns <= all.offset + all.columns;
  return linesUp ? body.extentOf(all) : Extent::kNone;
}

std::vector<Place> hoist(const Layout& body, std::vector<Recorded>& operations) {
  const auto count = static_cast<int>(operations.size());
  const auto isProduct = [&](int i) { return asProduct(operations[i]) != nullptr; };
  std::vector<std::vector<std::pair<int, Order>>> follows(count);
  std::vector<bool> canPrecede(count);
  std::vector<bool> canFollow(count);
  for (int i = 0; i < count; ++i) {
    canPrecede[i] = canFollow[i] = isRowWise(body, operations[i], operations);
    for (int earlier = 0; earlier < i; ++earlier) {
      const Order order = orderOf(operations[earlier], operations[i]);
      if (order == Order::kFree) continue;
      follows[i].emplace_back(earlier, order);
      if (!canPrecede[earlier] && (order == Order::kFixed || !isProduct(i))) canPrecede[i] = false;
    }
  }

  std::vector<Place> places(count, Place::kInLoop);
  for (int i = count - 1; i >= 0; --i) {
    if (canPrecede[i] && (isProduct(i) || canFollow[i])) places[i] = Place::kBefore;
    for (const auto& [earlier, order] : follows[i]) {
      if (!canFollow[i]) canFollow[earlier] = false;
      if (places[i] == Place::kBefore && canPrecede[earlier]) places[earlier] = Place::kBefore;
    }
  }
  for (int i = 0; i < count; ++i) {
    if (places[i] == Place::kInLoop && canFollow[i] && isProduct(i)) places[i] = Place::kAfter;
    for (const auto& [earlier, order] : follows[i]) {
      if (places[i] != Place::kBefore) {
        if (places[earlier] == Place::kAfter) places[i] = Place::kAfter;
      } else if (places[earlier] != Place::kBefore &&
                 operations[earlier].operands[0].access == Access::kAssign &&
                 operations[earlier].operands[0].view == operations[i].operands[0].view) {
        setAccess(operations[earlier], Access::kAdd);
        setAccess(operations[i], Access::kAssign);
      }
    }
  }
  return places;
}

std::vector<int> steadyProducts(const Layout& body, const std::vector<Recorded>& operations) {
  std::vector<int> ids;
  for (int i = 0; i < std::ssize(operations); ++i) {
    const DenseProduct* product = asProduct(operations[i]);
    if (product != nullptr && !product->transposeA && !body.owns(product->b) &&
        !isWritten(product->b, operations)) {
      ids.push_back(i);
    }
  }
  return ids;
}

bool rowsAreIndependent(const Layout& body, const std::vector<Recorded>& operations) {
  const auto isBySample = [&](const View& view) {
    return extentOfRows(body, view) == Extent::kSamples;
  };
  const auto keepsToItsRows = [&](const Recorded& recorded) {
    if (const DenseProduct* product = asProduct(recorded)) {
      return isBySample(product->a) && isBySample(product->c.view);
    }
    const auto* call = std::get_if<KernelCall>(&recorded.operation.work);
    if (call == nullptr || body.extentOf(call->domain) != Extent::kSamples) return false;
    const bool ownsOuterRows = calls(recorded, kernels::placeRows, kernels::placeRowsAgain,
                                     kernels::loadStep, kernels::storeStep);
    return std::ranges::all_of(call->operands, [&](const Operand& operand) {
      if (!isWritten(operand.view, operations)) return true;
      if (body.owns(operand.view)) return operand.isOwnRowOnly && isBySample(operand.view);
      return operand.isOwnRowOnly || ownsOuterRows;
    });
  };
  return std::ranges::all_of(operations, keepsToItsRows) &&
         std::ssize(steadyProducts(body, operations)) ==
             std::ranges::count_if(operations, asProduct);
}

}  // namespace gserver
