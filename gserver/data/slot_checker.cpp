#include "gserver/data/slot_checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace gserver {

SlotChecker::SlotChecker(StoredSlot slot, IdLimit limit, bool refusesRepeats)
    : slot_(std::move(slot)), refusesRepeats_(refusesRepeats && slot_.type.isSparse()) {
  if (slot_.type.kind != SlotKind::kIndex) limit = {};
  lowest_ = limit.allowsNone ? -1 : 0;
  highest_ = static_cast<int32_t>(std::min({slot_.type.dim, limit.end, IdLimit{}.end}) - 1);
}

std::optional<std::string> SlotChecker::findFault(Words run) {
  std::optional<std::string> fault;
  slot_.forEachStep(
      run, [] {},
      [&](Words step) {
        if (!fault) fault = findFaultInStep(step);
      });
  return fault;
}

bool SlotChecker::passesAll(const SampleTable& table, size_t first) const {
  const auto allSteps = [&](const auto& isGood) {
    bool areGood = true;
    const auto checkStep = [&](Words step) {
      for (size_t i = 0; i < step.size(); ++i) areGood &= isGood(step[i], i);
    };
    for (size_t sample = first; sample < table.size(); ++sample) {
      slot_.forEachStep(
          table.run(slot_, sample), [] {}, checkStep);
    }
    return areGood;
  };
  const auto isFinite = [](Word word, size_t /*place*/ = 0) {
    return std::isfinite(asFloat(word));
  };
  if (refusesRepeats_) return false;
  if (slot_.type.kind == SlotKind::kDense) return allSteps(isFinite);
  if (slot_.type.kind == SlotKind::kSparseFloat) {
    return allSteps(
        [&](Word word, size_t place) { return place % 2 == 0 ? isId(word) : isFinite(word); });
  }
  return allSteps([&](Word word, size_t /*place*/) { return isId(word); });
}

std::string SlotChecker::describeBadId(std::string_view id) const {
  std::string text = fmt::format("has {} {}, but the valid range is 0 to {}",
                                 slot_.type.isSparse() ? "index" : "id", id, highest_);
  if (lowest_ < 0) text += ", or -1 for none";
  if (highest_ + 1 < std::min(slot_.type.dim, IdLimit{}.end)) {
    text += fmt::format(" (the slot declares {} ids, but the network takes only {})",
                        slot_.type.dim, highest_ + 1);
  }
  return text;
}

std::optional<std::string> SlotChecker::findFaultInStep(Words step) {
  const SlotKind kind = slot_.type.kind;
  const size_t stride = kind == SlotKind::kSparseFloat ? 2 : 1;
  if (kind != SlotKind::kDense) {
    for (size_t i = 0; i < step.size(); i += stride) {
      if (!isId(step[i])) return describeBadId(std::to_string(step[i]));
    }
  }
  if (kind == SlotKind::kDense || kind == SlotKind::kSparseFloat) {
    for (size_t i = stride - 1; i < step.size(); i += stride) {
      const float value = asFloat(step[i]);
      if (std::isfinite(value)) continue;
      return fmt::format("has {} at index {}, but values must be finite, and within 3.4e38",
                         std::isnan(value) ? std::abs(value) : value,
                         kind == SlotKind::kDense ? static_cast<int64_t>(i) : step[i - 1]);
    }
  }
  return refusesRepeats_ ? findRepeat(step) : std::nullopt;
}

std::optional<std::string> SlotChecker::findRepeat(Words step) {
  sorted_.clear();
  for (size_t i = 0; i < step.size(); i += slot_.unit()) sorted_.push_back(step[i]);
  std::ranges::sort(sorted_);
  const auto repeat = std::ranges::adjacent_find(sorted_);
  if (repeat == sorted_.end()) return std::nullopt;
  return fmt::format("has index {} twice, which check=True refuses", *repeat);
}

}  // namespace gserver
