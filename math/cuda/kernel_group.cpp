#include <algorithm>
#include <bit>
#include <cstdlib>
#include <vector>

#include "math/cuda/launch.h"
#include "math/cuda/nodes.h"
#include "math/error.h"

namespace math::cuda {
namespace {

int64_t ceilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

DividedCall divide(const KernelCall& call) {
  constexpr int64_t kWarp = 32;
  const int64_t columns = call.domain.columns;
  const auto lanes = std::bit_ceil(static_cast<uint64_t>(std::min(columns, kWarp)));
  int64_t chunkColumns = columns;
  if (kernelShape(call.kernel) == KernelShape::kElements) {
    // An element for each thread is quickest until the card is full; then longer chunks spread
    // the cost of fetching the call.
    int64_t kThreadsToFillCard = 1 << 16;
    if (getenv("X_FILL")) kThreadsToFillCard = atoi(getenv("X_FILL"));  // EXPERIMENT
    constexpr int64_t kMostForOneThread = 16;
    const int64_t each =
        std::clamp<int64_t>(call.domain.rows * columns / kThreadsToFillCard, 1, kMostForOneThread);
    chunkColumns = each * static_cast<int64_t>(lanes);
  }
  return {bindAddresses(call), std::countr_zero(lanes), static_cast<int>(chunkColumns),
          static_cast<int>(ceilDivide(columns, chunkColumns))};
}

class KernelGroup final : public Node {
 public:
  KernelGroup(Context& context, std::span<const Operation* const> operations)
      : context_(context),
        description_(operations.front()->describe()),
        calls_(operations.size() * sizeof(DividedCall)) {
    std::vector<DividedCall> calls;
    int64_t blocks = 0;
    for (const Operation* operation : operations) {
      const DividedCall& divided = calls.emplace_back(divide(operation->asKernelCall()));
      const int64_t teams = int64_t{divided.call.rows} * divided.chunksPerRow;
      blocks += ceilDivide(teams << divided.laneShift, kBlockThreads);
      if (std::max(teams, blocks) > INT32_MAX) {
        throw MachineError("{}: too large for one launch", operation->describe());
      }
      group_.ends[group_.count++] = static_cast<uint32_t>(blocks);
    }
    if (calls.size() > 1) description_ += fmt::format(", and {} more", calls.size() - 1);
    group_.calls = static_cast<const DividedCall*>(calls_.handle());
    // Pageable memory has been taken in by the time that this returns.
    check(cudaMemcpyAsync(calls_.handle(), calls.data(), calls.size() * sizeof(DividedCall),
                          cudaMemcpyHostToDevice, context.stream()),
          description_);
  }

  void enqueue(bool startsEarly) const override {
    check(launchGroup(group_, startsEarly, context_.stream()), description_);
  }

 private:
  Context& context_;
  std::string description_;
  DeviceBuffer calls_;
  CallGroup group_{};
};

}  // namespace

std::unique_ptr<Node> makeKernelGroup(Context& context, std::span<const Operation* const> calls) {
  return std::make_unique<KernelGroup>(context, calls);
}

}  // namespace math::cuda
