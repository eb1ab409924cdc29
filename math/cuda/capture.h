#pragma once

#include <vector>

#include "math/cuda/context.h"

namespace math::cuda {

using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphNodes = std::vector<cudaGraphNode_t>;

inline constexpr const char* kCapturing = "recording a step";

// Captures one stream, with dependencies of our choosing in place of the stream's order.
class Capture {
 public:
  explicit Capture(cudaStream_t stream);
  ~Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  // What is enqueued next follows just these.
  void follow(GraphNodes nodes) const;
  GraphNodes latest() const;
  Graph finish();

 private:
  cudaStream_t stream_;
};

}  // namespace math::cuda
