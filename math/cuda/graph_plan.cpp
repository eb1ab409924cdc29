#include "math/cuda/graph_plan.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "math/cuda/launch.h"

namespace math::cuda {
namespace {

// The epilogue that would do the work of `next`, if it just adds a bias to the product in place.
Epilogue asEpilogue(const Operation& next, const Operation& product) {
  const auto* call = std::get_if<KernelCall>(&next.work);
  if (getenv("X_NO_EPILOGUE")) return {};  // EXPERIMENT
  if (call == nullptr || next.after != std::vector{product.id} ||
      (call->kernel != KernelId::linearForward && call->kernel != KernelId::reluForward)) {
    return {};
  }
  const View& c = std::get<DenseProduct>(product.work).c.view;
  const auto& operands = call->operands;  // y, zKept, x, bias
  const bool isInPlace = operands[0].view == c && operands[2].view == c && !operands[1].view;
  return isInPlace ? Epilogue{operands[3].view, call->kernel == KernelId::reluForward} : Epilogue{};
}

class Planner {
 public:
  explicit Planner(Context& context) : context_(context) {}

  void addWave(const Wave& wave, const std::vector<Operation>& following) {
    std::vector<const Operation*> calls;
    for (const Operation& operation : wave.operations) {
      if (nodeOf_.contains(operation.id)) continue;  // it became an epilogue
      if (std::holds_alternative<DenseProduct>(operation.work)) {
        addDenseProduct(operation, following);
      } else if (!std::holds_alternative<SparseProduct>(operation.work) ||
                 !add(makeSparseProduct(context_, operation), {&operation})) {
        calls.push_back(&operation);
      }
    }
    for (auto first = calls.begin(); first != calls.end();) {
      const auto end = first + std::min<ptrdiff_t>(calls.end() - first, CallGroup::kMostCalls);
      const std::vector group(first, end);
      add(makeKernelGroup(context_, group), group);
      nodes_.back().isKernelGroup = true;
      first = end;
    }
  }

  std::vector<PlannedNode> finish() { return std::move(nodes_); }

 private:
  void addDenseProduct(const Operation& product, const std::vector<Operation>& following) {
    for (const Operation& next : following) {
      const Epilogue epilogue = asEpilogue(next, product);
      if (epilogue.bias && add(makeDenseProduct(context_, product, epilogue), {&product})) {
        nodeOf_[next.id] = nodeOf_[product.id];
        return;
      }
    }
    add(makeDenseProduct(context_, product, {}), {&product});
  }

  bool add(std::unique_ptr<Node> node, const std::vector<const Operation*>& operations) {
    if (!node) return false;
    std::set<size_t> after;
    for (const Operation* operation : operations) {
      for (const int earlier : operation->after) after.insert(nodeOf_.at(earlier));
      nodeOf_[operation->id] = nodes_.size();
    }
    // Merging makes some edges redundant, and a graph that is a plain chain launches fastest.
    std::set<size_t> implied;
    for (const size_t earlier : after) {
      implied.insert(ancestors_[earlier].begin(), ancestors_[earlier].end());
    }
    std::erase_if(after, [&](size_t earlier) { return implied.contains(earlier); });
    implied.insert(after.begin(), after.end());
    ancestors_.push_back(std::move(implied));
    nodes_.push_back({std::move(node), false, std::move(after)});
    return true;
  }

  Context& context_;
  std::vector<PlannedNode> nodes_;
  std::vector<std::set<size_t>> ancestors_;
  std::map<int, size_t> nodeOf_;  // by operation
};

}  // namespace

std::vector<PlannedNode> planGraph(Context& context, std::vector<Wave> waves) {
  Planner planner(context);
  waves.emplace_back();
  for (size_t i = 0; i + 1 < waves.size(); ++i) planner.addWave(waves[i], waves[i + 1].operations);
  return planner.finish();
}

}  // namespace math::cuda
