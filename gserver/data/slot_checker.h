#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/data/sample_table.h"

namespace gserver {

// Finds ids out of range and numbers that are not finite. Its texts complete `slot "x" ...`.
class SlotChecker {
 public:
  SlotChecker(StoredSlot slot, IdLimit limit, bool refusesRepeats);

  const StoredSlot& slot() const { return slot_; }

  // `run` is one sample's, in the slot's column.
  std::optional<std::string> findFault(Words run);

  // Whether the samples from `first` on are sure to have none. It is far quicker than asking each.
  bool passesAll(const SampleTable& table, size_t first) const;

  std::string describeBadId(std::string_view id) const;

 private:
  bool isId(Word word) const { return word >= lowest_ && word <= highest_; }
  std::optional<std::string> findFaultInStep(Words step);
  std::optional<std::string> findRepeat(Words step);

  StoredSlot slot_;
  bool refusesRepeats_;
  int32_t lowest_;
  int32_t highest_;
  std::vector<int32_t> sorted_;
};

}  // namespace gserver
