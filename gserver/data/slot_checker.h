#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/data/sample_layout.h"

namespace gserver {

// Finds ids out of range and numbers that are not finite. Its texts complete `slot "x" ...`.
class SlotChecker {
 public:
  SlotChecker(StoredSlot slot, IdLimit limit, bool refusesRepeats);

  const StoredSlot& slot() const { return slot_; }

  // `run` is one sample's, in the slot's column.
  std::optional<std::string> findFault(Words run);

  std::string describeBadId(std::string_view id) const;

 private:
  std::optional<std::string> findFaultInStep(Words step);
  std::optional<std::string> findRepeat(Words step);

  StoredSlot slot_;
  bool refusesRepeats_;
  int32_t lowest_;
  int32_t highest_;
  std::vector<int32_t> sorted_;
};

}  // namespace gserver
