#include "gserver/features/interactions.h"

#include <algorithm>
#include <numeric>

#include "gserver/random.h"

namespace gserver {
namespace {

using Events = std::vector<Interaction>;

void appendLists(const ItemLists& lists, Events& events) {
  for (int32_t user = 0; user < lists.users(); ++user) {
    for (int64_t i = lists.starts[user]; i < lists.starts[user + 1]; ++i) {
      events.push_back({user, lists.items[i], lists.times.empty() ? 0 : lists.times[i]});
    }
  }
}

// Each list is sorted by `keyOf`, and has each key once.
template <class KeyOf>
ItemLists merge(const ItemLists& earlier, std::initializer_list<const Events*> added, int32_t users,
                bool keepsTimes, const KeyOf& keyOf) {
  Events before;
  appendLists(earlier, before);
  std::vector<const Events*> sources(added);
  sources.push_back(&before);
  std::vector<int64_t> ends(users + 1);
  for (const Events* events : sources) {
    for (const Interaction& event : *events) ++ends[event.user + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Events grouped(ends.back());
  for (const Events* events : sources) {
    for (const Interaction& event : *events) grouped[ends[event.user]++] = event;
  }

  ItemLists lists;
  for (int32_t user = 0; user < users; ++user) {
    const std::span own(grouped.data() + (user == 0 ? 0 : ends[user - 1]),
                        grouped.data() + ends[user]);
    std::ranges::sort(own, {}, keyOf);
    for (size_t i = 0; i < own.size(); ++i) {
      if (i > 0 && keyOf(own[i]) == keyOf(own[i - 1])) continue;
      lists.items.push_back(own[i].item);
      if (keepsTimes) lists.times.push_back(own[i].time);
    }
    lists.starts.push_back(std::ssize(lists.items));
  }
  return lists;
}

}  // namespace

std::span<const int32_t> ItemLists::of(int32_t user) const {
  if (user < 0 || user >= users()) return {};
  return {items.data() + starts[user], items.data() + starts[user + 1]};
}

bool ItemLists::isSound(int32_t itemCount) const {
  return !starts.empty() && starts.front() == 0 && starts.back() == std::ssize(items) &&
         std::ranges::is_sorted(starts) && (times.empty() || times.size() == items.size()) &&
         std::ranges::all_of(items, [&](int32_t item) { return item >= 0 && item < itemCount; });
}

void Interactions::add(const Events& training, const Events& heldOut, bool keepsHistory,
                       bool hasTimes) {
  const int32_t users = of(Entity::kUser).keys.size();
  const auto byItem = [](const Interaction& event) { return event.item; };
  seenInTraining = merge(seenInTraining, {&training}, users, false, byItem);
  seen = merge(seen, {&training, &heldOut}, users, false, byItem);
  if (!keepsHistory) {
    history = {};
    return;
  }
  history = merge(history, {&training}, users, hasTimes, [&](const Interaction& event) {
    return std::pair(hasTimes ? event.time : 0, randomBits(event.user, event.item));
  });
}

void Interactions::appendHistory(const Interaction& row, size_t most, uint64_t turn,
                                 std::vector<int32_t>& items) const {
  const std::span<const int32_t> all = history.of(row.user);
  if (all.empty()) return;
  const size_t first = items.size();
  const auto take = [&](std::span<const int32_t> some) {
    for (size_t i = some.size(); i > 0 && items.size() - first < most; --i) {
      if (some[i - 1] != row.item) items.push_back(some[i - 1]);
    }
  };
  if (history.times.empty()) {
    take(all.first(turn % all.size()));
    take(all.subspan(turn % all.size()));
  } else {
    const double* times = &history.times[history.starts[row.user]];
    take(all.first(std::lower_bound(times, times + all.size(), row.time) - times));
  }
  std::reverse(items.begin() + static_cast<ptrdiff_t>(first), items.end());
}

}  // namespace gserver
