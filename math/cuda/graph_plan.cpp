#include "math/cuda/graph_plan.h"

#include <algorithm>
#include <map>

#include "math/cuda/convolution.h"
#include "math/cuda/group_source.h"
#include "math/cuda/launch.h"
#include "math/kernels/kernels.h"

namespace math::cuda {
namespace {

// The epilogue that would do the work of `next`, if it just adds a bias to the product in place.
Epilogue asEpilogue(const Operation& next, const Operation& product) {
  const auto* call = std::get_if<KernelCall>(&next.work);
  if (call == nullptr || next.after != std::vector{product.id} ||
      (call->kernel != kernels::linearForward.id && call->kernel != kernels::reluForward.id)) {
    return {};
  }
  const View& c = std::get<DenseProduct>(product.work).c.view;
  const auto& operands = call->operands;  // y, zKept, x, bias
  const bool isInPlace = operands[0].view == c && operands[2].view == c && !operands[1].view;
  return isInPlace ? Epilogue{operands[3].view, call->kernel == kernels::reluForward.id}
                   : Epilogue{};
}

size_t chainsForOneLaunch(std::span<const Chain> chains) {
  size_t count = std::min<size_t>(chains.size(), kMostChainsInGroup);
  while (count > 1 && writeGroupSource(divideChains(chains.first(count), true)).arguments.size() >
                          kMostArguments) {
    count = count * 3 / 4;
  }
  return count;
}

class Planner {
 public:
  Planner(Context& context, const Buffer* feed) : context_(context), feed_(feed) {}

  void addWave(Wave& wave, Wave& following) {
    std::vector<Chain> kernels;
    for (Chain& chain : wave.chains) {
      if (chain.empty()) continue;  // it became an epilogue
      const auto& work = chain.front().work;
      if (std::holds_alternative<DenseProduct>(work)) {
        addDenseProduct(chain, following);
      } else if (std::holds_alternative<Convolution>(work)) {
        add(convolutions_.makeNode(context_, chain.front(), feed_), {&chain, 1});
      } else if (!std::holds_alternative<SparseProduct>(work) ||
                 !add(makeSparseProduct(context_, chain.front()), {&chain, 1})) {
        kernels.push_back(std::move(chain));
      }
    }
    for (std::span<const Chain> left = kernels; !left.empty();) {
      const auto group = left.first(chainsForOneLaunch(left));
      // Without a feed a program runs once, which does not repay compiling.
      add((feed_ != nullptr ? makeCompiledGroup : makeInterpretedGroup)(context_, group, feed_),
          group);
      left = left.subspan(group.size());
    }
  }

  std::vector<PlannedNode> finish() {
    for (const PlannedNode& planned : nodes_) planned.node->finishPreparing();
    return std::move(nodes_);
  }

 private:
  void addDenseProduct(const Chain& product, Wave& following) {
    for (Chain& next : following.chains) {
      // In a longer chain the bias costs no launch of its own.
      const Epilogue epilogue = next.size() == 1 ? asEpilogue(next[0], product[0]) : Epilogue{};
      if (epilogue.bias && add(makeDenseProduct(context_, product[0], epilogue), {&product, 1})) {
        nodeOf_[next[0].id] = nodeOf_[product[0].id];
        next.clear();
        return;
      }
    }
    add(makeDenseProduct(context_, product[0], {}), {&product, 1});
  }

  bool add(std::unique_ptr<Node> node, std::span<const Chain> chains) {
    if (!node) return false;
    std::set<size_t> after;
    for (const Chain& chain : chains) {
      for (const Operation& operation : chain) {
        for (const int earlier : operation.after) after.insert(nodeOf_.at(earlier));
        nodeOf_[operation.id] = nodes_.size();
      }
    }
    after.erase(nodes_.size());
    // Merging makes some edges redundant, and a graph that is a plain chain launches fastest.
    std::set<size_t> implied;
    for (const size_t earlier : after) {
      implied.insert(ancestors_[earlier].begin(), ancestors_[earlier].end());
    }
    std::erase_if(after, [&](size_t earlier) { return implied.contains(earlier); });
    implied.insert(after.begin(), after.end());
    ancestors_.push_back(std::move(implied));
    nodes_.push_back({std::move(node), std::move(after)});
    return true;
  }

  Context& context_;
  const Buffer* feed_;
  ConvolutionNodes convolutions_;
  std::vector<PlannedNode> nodes_;
  std::vector<std::set<size_t>> ancestors_;
  std::map<int, size_t> nodeOf_;  // by operation
};

}  // namespace

std::vector<PlannedNode> planGraph(Context& context, std::vector<Wave> waves, const Buffer* feed) {
  Planner planner(context, feed);
  waves.emplace_back();
  for (size_t i = 0; i + 1 < waves.size(); ++i) planner.addWave(waves[i], waves[i + 1]);
  return planner.finish();
}

}  // namespace math::cuda
