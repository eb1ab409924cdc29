#include "binding/fed_batch.h"

#include <algorithm>

#include "math/error.h"

namespace binding {
namespace {

// Rows of ones and zeros are valid as indices too, but a whole batch of them never means that.
bool looksMultiHot(const gserver::SampleTable& table, const gserver::StoredSlot& slot) {
  const auto [kind, dim, level] = slot.type;
  if (kind != gserver::SlotKind::kSparseBinary || level != gserver::SequenceLevel::kPlain)
    return false;
  for (size_t sample = 0; sample < table.size(); ++sample) {
    const gserver::Words row = table.run(slot, sample);
    if (std::ssize(row) != dim || std::ranges::max(row) > 1) return false;
  }
  return dim > 2;
}

}  // namespace

FedBatch::FedBatch(const gserver::SampleLayout& layout) : table_(layout) {
  for (const gserver::StoredSlot& slot : layout.slots) types_.push_back(slot.type);
  limitIds(std::vector<gserver::IdLimit>(types_.size()));
}

void FedBatch::limitIds(std::vector<gserver::IdLimit> limits) {
  checkers_.clear();
  for (const gserver::StoredSlot& slot : table_.layout().slots) {
    checkers_.emplace_back(slot, limits.at(checkers_.size()), /*refusesRepeats=*/false);
  }
}

void FedBatch::feed(std::span<const std::string_view> parts, size_t samples) {
  offered_ = 0;
  size_t bytes = 0;
  for (const std::string_view part : parts) bytes += part.size();
  chunk_.resize(bytes / sizeof(gserver::Word) + 1);
  auto* to = reinterpret_cast<char*>(chunk_.data());
  for (const std::string_view part : parts) to += part.copy(to, part.size());
  table_.clear();
  table_.append(chunk_, samples);

  const bool areGood = std::ranges::all_of(
      checkers_, [&](const gserver::SlotChecker& checker) { return checker.passesAll(table_, 0); });
  for (size_t sample = 0; sample < samples && !areGood; ++sample) {
    for (gserver::SlotChecker& checker : checkers_) {
      if (const auto fault = checker.findFault(table_.run(checker.slot(), sample))) {
        throw math::Error("sample {}: slot \"{}\" {}", sample, checker.slot().name, *fault);
      }
    }
  }
  for (const gserver::StoredSlot& slot : table_.layout().slots) {
    if (!looksMultiHot(table_, slot)) continue;
    throw math::Error(
        "slot \"{}\" has rows of {} ones and zeros, but it takes the indices of the ones; use "
        "numpy.flatnonzero or a SciPy matrix",
        slot.name, slot.type.dim);
  }
  while (numbers_.size() < samples) numbers_.push_back(numbers_.size());
  offered_ = 1;
}

int FedBatch::draw(int most) {
  const auto drawn = static_cast<int>(std::min<int64_t>(most, offered_));
  offered_ -= drawn;
  return drawn;
}

void FedBatch::assemble(int /*drawn*/, gserver::Batch& batch) const {
  batch.weight = batch.samples = static_cast<int32_t>(table_.size());
  batch.slots.resize(types_.size());
  table_.gather(std::span(numbers_).first(table_.size()), batch);
}

}  // namespace binding
