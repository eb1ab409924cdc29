#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "gserver/data/batch.h"
#include "gserver/engine/schema.h"

namespace gserver {

// A batch with the counts and tables that a Schema declares. Plans are made side by side on
// several threads, and refilled in place.
class BatchPlan {
 public:
  explicit BatchPlan(const Schema& schema)
      : schema_(&schema),
        counts_(schema.extentCount()),
        owned_(schema.tables().size()),
        borrowed_(schema.tables().size()),
        steps_(schema.loops().size()) {}

  Batch& batch() { return batch_; }
  const Batch& batch() const { return batch_; }

  int32_t count(Extent extent) const { return counts_[indexOf(extent)]; }
  void setCount(Extent extent, int64_t count) {
    counts_[indexOf(extent)] = static_cast<int32_t>(count);
  }
  const std::vector<int32_t>& counts() const { return counts_; }
  // What the capacities must hold: with several ranks, the largest count of any. So all ranks
  // record the same program at the same batch.
  const std::vector<int32_t>& roomNeeded() const { return largest_.empty() ? counts_ : largest_; }
  std::vector<int32_t>& largestCounts() { return largest_; }

  // For what the host draws (see random.h). It follows from the seed and the batch's place.
  uint64_t randomKey() const { return randomKey_; }
  void setRandomKey(uint64_t key) { randomKey_ = key; }

  // A table's storage, to be overwritten. A float goes in as its `bits`.
  std::vector<int32_t>& table(Table table) { return owned_[indexOf(table)]; }
  static int32_t bits(float value) { return std::bit_cast<int32_t>(value); }

  // Makes part of the batch a table, without copying it.
  template <class Element>
  void borrow(Table table, const std::vector<Element>& elements) {
    borrowed_[indexOf(table)] = std::as_bytes(std::span(elements));
  }

  std::span<const std::byte> bytes(Table table) const {
    const auto& owned = owned_[indexOf(table)];
    return owned.empty() ? borrowed_[indexOf(table)] : std::as_bytes(std::span(owned));
  }
  // `Element` must be the type that the table was made with. Table::kNone is empty.
  template <class Element = int32_t>
  std::span<const Element> read(Table table) const {
    if (table == Table::kNone) return {};
    if (schema_->tables()[indexOf(table)].isOnDevice) refuseDeviceTable();
    const auto raw = bytes(table);
    return {reinterpret_cast<const Element*>(raw.data()), raw.size() / sizeof(Element)};
  }

  // Throws unless the extents that the schema requires to be the same have one count.
  void checkRowMatches() const;

  // The plans of a loop's steps. Changing their number may move them.
  std::span<BatchPlan> resizeSteps(LoopId loop, int64_t count);
  std::span<const BatchPlan> steps(LoopId loop) const {
    return std::span(steps_[indexOf(loop)]).first(count(schema_->loops()[indexOf(loop)].steps));
  }
  std::span<BatchPlan> steps(LoopId loop) {
    return resizeSteps(loop, count(schema_->loops()[indexOf(loop)].steps));
  }
  // Once they are filled in, this derives the counts and tables that cover all steps.
  void joinSteps(LoopId loop);

 private:
  [[noreturn]] static void refuseDeviceTable();

  const Schema* schema_;
  Batch batch_;
  uint64_t randomKey_ = 0;
  std::vector<int32_t> counts_;
  std::vector<int32_t> largest_;
  std::vector<std::vector<int32_t>> owned_;
  std::vector<std::span<const std::byte>> borrowed_;
  std::vector<std::vector<BatchPlan>> steps_;  // for each loop; they are kept for reuse
};

}  // namespace gserver
