#pragma once

#include <memory>
#include <span>

#include "math/cuda/context.h"
#include "math/operation.h"

namespace math::cuda {

// Where one of a graph's runs finds its memory.
struct Placement {
  const Buffer* feed = nullptr;
  int64_t feedShift = 0;  // elements from the first feed to this run's
  bool startsEarly = false;

  template <class Element = float>
  Element* of(const View& view) const {
    const int64_t shift = view.buffer == feed ? feedShift : 0;
    return static_cast<Element*>(addressOf(view.buffer, view.offset + shift));
  }
};

// Work that is ready to be captured in a graph. It owns the memory that the graph then reads.
class Node {
 public:
  virtual ~Node() = default;
  // Called once all nodes are made, so that their slow preparations overlap.
  virtual void finishPreparing() {}
  virtual void enqueue(const Placement& placement) const = 0;
  virtual size_t launches() const { return 1; }
};

// What cuBLASLt does to a product as it writes it.
struct Epilogue {
  View bias;
  bool relu = false;
};

// Independent chains in one launch: of a general kernel that reads a table of the calls, or of a
// kernel compiled for them. Without NVRTC the second gives the first.
std::unique_ptr<Node> makeInterpretedGroup(Context& context, std::span<const Chain> chains,
                                           const Buffer* feed);
std::unique_ptr<Node> makeCompiledGroup(Context& context, std::span<const Chain> chains,
                                        const Buffer* feed);

// Each gives null if its library has nothing suitable. A plain dense product always succeeds.
std::unique_ptr<Node> makeDenseProduct(Context& context, const Operation& operation,
                                       const Epilogue& epilogue);
std::unique_ptr<Node> makeSparseProduct(Context& context, const Operation& operation);

}  // namespace math::cuda
