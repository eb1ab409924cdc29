#include "math/cuda/graph_program.h"

#include <algorithm>
#include <map>

#include "math/cuda/capture.h"
#include "math/cuda/graph_plan.h"
#include "math/cuda/staging.h"

namespace math::cuda {
namespace {

constexpr const char* kRunning = "running a step";
// A larger graph takes longer to build than its launches would.
constexpr size_t kMostGraphNodes = 1024;

bool isKernel(cudaGraphNode_t node) {
  cudaGraphNodeType type{};
  check(cudaGraphNodeGetType(node, &type), kCapturing);
  return type == cudaGraphNodeTypeKernel;
}

// Consecutive runs share a graph, so that no launch stands between them.
class GraphProgram final : public Program {
 public:
  GraphProgram(Context& context, std::vector<Wave> waves, Feed feed)
      : context_(context), feed_(feed), nodes_(planGraph(context, std::move(waves), feed.buffer)) {}

  void run(Staging* staging, int first, int count) override {
    size_t launches = 0;
    for (const auto& planned : nodes_) launches += planned.node->launches();
    if (launches == 0) return;
    const auto most = static_cast<int>(std::max<size_t>(1, kMostGraphNodes / launches));
    for (const int end = first + count; first < end; first += most) {
      const int runs = std::min(most, end - first);
      cudaGraphExec_t graph = graphFor(runs);
      if (staging != nullptr) {
        // A graph's addresses are fixed, so the batches are moved to them.
        const std::byte* staged = static_cast<CudaStaging*>(staging)->use() + first * feed_.bytes;
        check(cudaMemcpyAsync(feed_.buffer->handle(), staged, runs * feed_.bytes,
                              cudaMemcpyDeviceToDevice, context_.stream()),
              kRunning);
      }
      check(cudaGraphLaunch(graph, context_.stream()), kRunning);
    }
  }

 private:
  cudaGraphExec_t graphFor(int runs) {
    auto& graph = graphs_[runs];
    if (graph) return graph.get();
    Capture capture(context_.stream());
    GraphNodes ends;
    for (int run = 0; run < runs; ++run) ends = captureRun(capture, run, ends);
    capture.follow(ends);
    const Graph captured = capture.finish();
    check(cudaGraphInstantiateWithFlags(Into(graph), captured.get(), 0), kCapturing);
    return graph.get();
  }

  // Returns the nodes that nothing follows yet.
  GraphNodes captureRun(const Capture& capture, int run, const GraphNodes& previousRun) const {
    std::vector<GraphNodes> ends;
    std::set<size_t> loose;
    const auto endsOf = [&](const std::set<size_t>& indices) {
      GraphNodes all;
      for (const size_t i : indices) all.insert(all.end(), ends[i].begin(), ends[i].end());
      return all;
    };
    for (const auto& [node, after] : nodes_) {
      const GraphNodes before = after.empty() ? previousRun : endsOf(after);
      capture.follow(before);
      node->enqueue({feed_.buffer, run * static_cast<int64_t>(feed_.bytes) / kElementBytes,
                     context_.startsKernelsEarly() && !before.empty() &&
                         std::ranges::all_of(before, isKernel)});
      for (const size_t earlier : after) loose.erase(earlier);
      loose.insert(ends.size());
      ends.push_back(capture.latest());
    }
    return endsOf(loose);
  }

  Context& context_;
  Feed feed_;
  std::vector<PlannedNode> nodes_;
  std::map<int, Owned<cudaGraphExec_t, cudaGraphExecDestroy>> graphs_;  // by their runs
};

}  // namespace

std::unique_ptr<Program> compileGraph(Context& context, std::vector<Wave> waves, Feed feed) {
  return std::make_unique<GraphProgram>(context, std::move(waves), feed);
}

}  // namespace math::cuda
