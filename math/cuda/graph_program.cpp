#include "math/cuda/graph_program.h"

#include <algorithm>
#include <cstdlib>

#include "math/cuda/graph_plan.h"
#include "math/cuda/launch.h"
#include "math/cuda/staging.h"

namespace math::cuda {
namespace {

constexpr const char* kCapturing = "recording a step";
constexpr const char* kRunning = "running a step";

using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphNodes = std::vector<cudaGraphNode_t>;

// Captures one stream, with dependencies of our choosing in place of the stream's order.
class Capture {
 public:
  explicit Capture(cudaStream_t stream) : stream_(stream) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), kCapturing);
  }
  ~Capture() {
    Graph abandoned;
    if (stream_ != nullptr) static_cast<void>(cudaStreamEndCapture(stream_, Into(abandoned)));
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  void follow(GraphNodes nodes) const {
    check(cudaStreamUpdateCaptureDependencies(stream_, nodes.data(),
#if CUDART_VERSION >= 13000
                                              nullptr,
#endif
                                              nodes.size(), cudaStreamSetCaptureDependencies),
          kCapturing);
  }

  GraphNodes latest() const {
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

  Graph finish() {
    Graph graph;
    check(cudaStreamEndCapture(std::exchange(stream_, nullptr), Into(graph)), kCapturing);
    return graph;
  }

 private:
  cudaStream_t stream_;
};

Graph capture(Context& context, const std::vector<PlannedNode>& nodes) {
  Capture capture(context.stream());
  std::vector<GraphNodes> ends;
  std::set<size_t> loose;  // those that nothing follows yet
  const auto endsOf = [&](const std::set<size_t>& indices) {
    GraphNodes all;
    for (const size_t i : indices) all.insert(all.end(), ends[i].begin(), ends[i].end());
    return all;
  };
  for (const auto& [node, isKernelGroup, after] : nodes) {
    capture.follow(endsOf(after));
    node->enqueue(context.startsKernelsEarly() && after.size() == 1 &&
                  nodes[*after.begin()].isKernelGroup);
    for (const size_t earlier : after) loose.erase(earlier);
    loose.insert(ends.size());
    ends.push_back(capture.latest());
  }
  capture.follow(endsOf(loose));
  return capture.finish();
}

class GraphProgram final : public Program {
 public:
  GraphProgram(Context& context, std::vector<Wave> waves, Feed feed)
      : context_(context), feed_(feed), nodes_(planGraph(context, std::move(waves))) {
    if (nodes_.empty()) return;
    const Graph graph = capture(context, nodes_);
    if (getenv("X_DOT")) cudaGraphDebugDotPrint(graph.get(), getenv("X_DOT"), 0);  // EXPERIMENT
    check(cudaGraphInstantiateWithFlags(Into(graph_), graph.get(), 0), kCapturing);
  }

  void run(Staging* staging, size_t offset) override {
    if (!graph_) return;
    static const int copyMode = getenv("X_COPY") ? atoi(getenv("X_COPY")) : 0;  // EXPERIMENT
    if (staging != nullptr) {
      // The graph's addresses are fixed, so each batch is moved to them.
      const std::byte* staged = static_cast<CudaStaging*>(staging)->use() + offset;
      const auto count = static_cast<int64_t>(feed_.bytes / kElementBytes);
      if (copyMode == 0) check(launchCopy(static_cast<float*>(feed_.buffer->handle()), count, reinterpret_cast<const float*>(staged), count, 1, count, context_.stream()), kRunning);  // EXPERIMENT
      else
      check(cudaMemcpyAsync(feed_.buffer->handle(), staged, feed_.bytes, cudaMemcpyDeviceToDevice,
                            context_.stream()),
            kRunning);
    }
    check(cudaGraphLaunch(graph_.get(), context_.stream()), kRunning);
  }

 private:
  Context& context_;
  Feed feed_;
  std::vector<PlannedNode> nodes_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

}  // namespace

std::unique_ptr<Program> compileGraph(Context& context, std::vector<Wave> waves, Feed feed) {
  return std::make_unique<GraphProgram>(context, std::move(waves), feed);
}

}  // namespace math::cuda
