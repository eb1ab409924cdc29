#include "math/cuda/capture.h"

#include <utility>

namespace math::cuda {

Capture::Capture(cudaStream_t stream) : stream_(stream) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), kCapturing);
}

Capture::~Capture() {
  if (stream_ == nullptr) return;
  Graph abandoned;
  static_cast<void>(cudaStreamEndCapture(stream_, Into(abandoned)));
  static_cast<void>(cudaGetLastError());
}

void Capture::follow(GraphNodes nodes) const {
#if CUDART_VERSION >= 13000
  check(cudaStreamUpdateCaptureDependencies(stream_, nodes.data(), nullptr, nodes.size(),
                                            cudaStreamSetCaptureDependencies),
        kCapturing);
#else
  check(cudaStreamUpdateCaptureDependencies(stream_, nodes.data(), nodes.size(),
                                            cudaStreamSetCaptureDependencies),
        kCapturing);
#endif
}

GraphNodes Capture::latest() const {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  size_t count = 0;
#if CUDART_VERSION >= 13000
  const cudaGraphEdgeData* edges = nullptr;
  check(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &nodes, &edges, &count),
        kCapturing);
#else
  check(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &nodes, &count), kCapturing);
#endif
  return {nodes, nodes + count};
}

Graph Capture::finish() {
  Graph graph;
  check(cudaStreamEndCapture(std::exchange(stream_, nullptr), Into(graph)), kCapturing);
  return graph;
}

}  // namespace math::cuda
