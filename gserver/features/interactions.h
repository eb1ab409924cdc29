#pragma once

#include <array>
#include <span>
#include <vector>

#include "gserver/features/feature_set.h"
#include "gserver/features/key_map.h"

namespace gserver {

// A list of items for each user.
struct ItemLists {
  std::vector<int64_t> starts{0};
  std::vector<int32_t> items;
  std::vector<double> times;  // one for each item, or none

  int32_t users() const { return static_cast<int32_t>(starts.size()) - 1; }
  std::span<const int32_t> of(int32_t user) const;
  bool isSound(int32_t itemCount) const;
};

struct Interaction {
  int32_t user;
  int32_t item;
  double time;
};

// Who met what, and when.
struct Interactions {
  struct Entities {
    KeyMap keys;
    std::vector<uint8_t> isDescribed;
  };

  std::array<Entities, 2> entities;  // by Entity
  std::vector<int64_t> itemRows;     // in the latest training data
  ItemLists seenInTraining;
  ItemLists seen;
  ItemLists history;  // by time, and within one time in a scattered order

  Entities& of(Entity entity) { return entities[static_cast<int>(entity)]; }
  const Entities& of(Entity entity) const { return entities[static_cast<int>(entity)]; }

  // Adds to the lists. Users and items must have their numbers already.
  void add(const std::vector<Interaction>& training, const std::vector<Interaction>& heldOut,
           bool keepsHistory, bool hasTimes);

  // Appends up to `most` of the user's items before `row.time`, never `row.item`. Where there are
  // no times to choose by, `turn` does.
  void appendHistory(const Interaction& row, size_t most, uint64_t turn,
                     std::vector<int32_t>& items) const;
};

}  // namespace gserver
