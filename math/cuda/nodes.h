#pragma once

#include <memory>
#include <span>

#include "math/cuda/context.h"
#include "math/operation.h"

namespace math::cuda {

// Work that is ready to be captured in a graph. It owns the memory that the graph then reads.
class Node {
 public:
  virtual ~Node() = default;
  // `startsEarly` is offered only if all that the node follows is groups of kernel calls.
  virtual void enqueue(bool startsEarly) const = 0;
};

// What cuBLASLt does to a product as it writes it.
struct Epilogue {
  View bias;
  bool relu = false;
};

std::unique_ptr<Node> makeKernelGroup(Context& context, std::span<const Operation* const> calls);

// Each gives null if its library has nothing suitable. A plain dense product always succeeds.
std::unique_ptr<Node> makeDenseProduct(Context& context, const Operation& operation,
                                       const Epilogue& epilogue);
std::unique_ptr<Node> makeSparseProduct(Context& context, const Operation& operation);

}  // namespace math::cuda
