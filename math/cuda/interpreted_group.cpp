#include <optional>

#include "math/cuda/divided_chain.h"
#include "math/cuda/launch.h"
#include "math/cuda/nodes.h"

namespace math::cuda {
namespace {

InterpretedCall describeForDevice(const KernelCall& call, Division division, const Buffer* feed) {
  InterpretedCall described{bindAddresses(call), division, 0, call.domain.live.buffer == feed};
  for (size_t i = 0; i < call.operands.size() && feed != nullptr; ++i) {
    if (call.operands[i].view.buffer == feed) described.feedOperands |= 1U << i;
  }
  return described;
}

class InterpretedGroup final : public Node {
 public:
  InterpretedGroup(Context& context, std::span<const Chain> chains, const Buffer* feed)
      : context_(context), description_(describeChains(chains)) {
    std::vector<InterpretedCall> calls;
    for (const DividedChain& chain : divideChains(chains, /*allowsWide=*/false)) {
      for (size_t i = 0; i < chain.calls.size(); ++i) {
        calls.push_back(describeForDevice(chain.calls[i], chain.divisions[i], feed));
      }
      group_.starts[++group_.count] = {chain.endBlock, static_cast<int>(calls.size()), 0};
    }
    const size_t bytes = calls.size() * sizeof(InterpretedCall);
    group_.calls = static_cast<const InterpretedCall*>(calls_.emplace(bytes).handle());
    // Pageable memory has been taken in by the time that this returns.
    check(cudaMemcpyAsync(calls_->handle(), calls.data(), bytes, cudaMemcpyHostToDevice,
                          context.stream()),
          description_);
  }

  void enqueue(const Placement& placement) const override {
    ChainGroup group = group_;
    group.feedShift = placement.feedShift;
    check(launchGroup(group, placement.startsEarly, context_.stream()), description_);
  }

 private:
  Context& context_;
  std::string description_;
  std::optional<DeviceBuffer> calls_;
  ChainGroup group_{};
};

}  // namespace

std::unique_ptr<Node> makeInterpretedGroup(Context& context, std::span<const Chain> chains,
                                           const Buffer* feed) {
  return std::make_unique<InterpretedGroup>(context, chains, feed);
}

}  // namespace math::cuda
