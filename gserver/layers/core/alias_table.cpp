#include "gserver/layers/core/alias_table.h"

#include <algorithm>
#include <numeric>

namespace gserver {

AliasTable::AliasTable(std::span<const double> probabilities)
    : probabilities_(probabilities.begin(), probabilities.end()) {
  for (int32_t id = 0; id < std::ssize(probabilities); ++id) {
    if (probabilities_[id] > 0) slots_.push_back({0, id, id});
  }
  slotCount_ = slots_.size();
  const double scale = static_cast<double>(slotCount_) /
                       std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
  std::vector<double> load;  // 1 fills a slot
  std::vector<size_t> light, heavy;
  for (const Slot& slot : slots_) {
    load.push_back(scale * probabilities[slot.own]);
    (load.back() < 1 ? light : heavy).push_back(load.size() - 1);
  }
  while (!light.empty() && !heavy.empty()) {
    const size_t taker = light.back(), giver = heavy.back();
    light.pop_back();
    slots_[taker].ownShare = static_cast<uint32_t>(std::max(0.0, load[taker]) * 0x1p32);
    slots_[taker].alias = slots_[giver].own;
    load[giver] -= 1 - load[taker];
    if (load[giver] >= 1) continue;
    heavy.pop_back();
    light.push_back(giver);
  }
}

}  // namespace gserver
