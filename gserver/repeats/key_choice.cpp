#include "gserver/repeats/key_choice.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "gserver/network_parts.h"
#include "math/cluster/communicator.h"

namespace gserver {
namespace {

// In nanoseconds, for one direction of a step.
struct Prices {
  double multiplyAdd;
  double value;     // that a kernel passes over
  double hostWord;  // that the host hashes, copies or sorts
  double spread;    // the launches and barriers of one gather, whatever its size
};
constexpr Prices kCpu = {.multiplyAdd = 0.028, .value = 0.15, .hostWord = 3, .spread = 600};
constexpr Prices kGpu = {.multiplyAdd = 6e-5, .value = 0.003, .hostWord = 0.3, .spread = 3000};

// Uniform ids repeat the least, and real ones far more. Counting on this share of further repeats
// merges a part if that costs next to nothing beside its work.
constexpr double kHopedRepeats = 0.03;

class KeyChoice {
 public:
  KeyChoice(RowGraph& graph, const NetworkParts& network, const Prices& prices)
      : graph_(graph),
        network_(network),
        prices_(prices),
        directions_(network.isTraining ? 2 : 1) {}

  // Readers choose first. A node then either shares their key, or takes its best and is spread.
  void run(bool mergesAlways) {
    std::vector<std::set<RowKey>> wanted(graph_.size());
    for (int index = static_cast<int>(graph_.size()); index-- > 0;) {
      RowNode& node = graph_[index];
      if (node.isNeededOutside || node.readers == 0) wanted[index].emplace();
      if (node.bestKey.merges() && !node.isData) {
        const RowKey& key = *wanted[index].begin();
        const bool mayShare = wanted[index].size() == 1 && !mergesAlways;
        const bool shares =
            node.isOpenConcat || (mayShare && computing(index, key) <= spreading(index, key));
        node.key = shares ? key : node.bestKey;
      }
      for (const int input : node.inputs) wanted[input].insert(node.key);
    }
  }

 private:
  // A rank merges only its own share of a batch.
  double batchRows(bool ofSteps) const {
    const math::Communicator* ranks = network_.parameters.ranks();
    const int64_t samples = (network_.batchSize - 1) / (ranks != nullptr ? ranks->size() : 1) + 1;
    return static_cast<double>(samples) * (ofSteps ? kUsualLength : 1);
  }

  bool isOneId(int slot, const RowKey& key) const {
    const SlotType& type = network_.slotTypes[slot];
    return type.kind == SlotKind::kIndex && (key.isOfSteps || type.level == SequenceLevel::kPlain);
  }

  double rows(const RowNode& node, const RowKey& key) const {
    const double all = batchRows(node.grain != kSampleGrain);
    if (!key.merges()) return all;
    double kinds = 1;
    for (const int slot : key.slots) {
      const auto ids = static_cast<double>(std::max<int64_t>(1, network_.slotTypes[slot].dim));
      kinds *= isOneId(slot, key) ? ids : INFINITY;
    }
    const double units = batchRows(key.isOfSteps), load = units / kinds;
    const double distinctShare = load > 0 ? -std::expm1(-load) / load : 1;
    const double hoped = kHopedRepeats / static_cast<double>(key.slots.size());
    return all * std::max(distinctShare * (1 - hoped), 1 / units);
  }

  // The time to number a batch's units and to copy out the distinct ones.
  double numbering(const RowKey& key) const {
    constexpr double kWordsOfList = 6;
    double words = 1;
    for (const int slot : key.slots) words += isOneId(slot, key) ? 1 : kWordsOfList;
    return batchRows(key.isOfSteps) * words * prices_.hostWord;
  }

  double gathering(const RowNode& node, const RowKey& key) const {
    const double row = prices_.hostWord + static_cast<double>(node.width) * prices_.value;
    return directions_ * (prices_.spread + rows(node, key) * row);
  }

  // The time to compute a node and all before it, with the rows of `key`.
  double computing(int index, const RowKey& key) {
    const auto [known, isNew] = times_.try_emplace({index, key});
    if (!isNew) return known->second;
    const RowNode& node = graph_[index];
    // The backward pass has two products for each one of the forward pass.
    double time =
        rows(node, key) * ((2 * directions_ - 1) * node.multiplyAdds * prices_.multiplyAdd +
                           directions_ * node.values * prices_.value);
    for (const int input : node.inputs) {
      const RowNode& from = graph_[input];
      if (from.isData) continue;
      const bool isShared = from.readers > 1 || from.isNeededOutside;
      // Its other readers may want other rows.
      const double apart = isShared && key.merges() ? gathering(from, {}) : 0;
      const double spread = from.isOpenConcat ? INFINITY : spreading(input, key);
      time += (std::min(computing(input, key), spread) + apart) / from.readers;
    }
    return known->second = time;
  }

  // The same by way of its best key.
  double spreading(int index, const RowKey& key) {
    const RowNode& node = graph_[index];
    return computing(index, node.bestKey) + numbering(node.bestKey) + gathering(node, key);
  }

  RowGraph& graph_;
  const NetworkParts& network_;
  const Prices& prices_;
  double directions_;
  std::map<std::pair<int, RowKey>, double> times_;
};

}  // namespace

void chooseKeys(RowGraph& graph, const NetworkParts& network, RowMerging merging, bool isOnHost) {
  KeyChoice(graph, network, isOnHost ? kCpu : kGpu).run(merging == RowMerging::kWhereverExact);
}

}  // namespace gserver
