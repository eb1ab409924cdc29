#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "gserver/engine/batch_plan.h"
#include "gserver/engine/schema.h"
#include "math/device.h"
#include "math/kernels/constants.h"

namespace gserver {

using Clock = std::array<int32_t, kClockWords>;

// Where everything of a step lies on the device, for batches up to given capacities. Views are
// handed out first, while the step is recorded; `allocate` then provides the memory in one go.
class Layout {
 public:
  // One capacity for each extent.
  Layout(const Schema& schema, std::vector<int64_t> capacities);

  const Schema& schema() const { return schema_; }
  int64_t capacity(Extent extent) const;
  // The rows of an extent, with no memory behind them.
  math::View shape(Extent rows, int64_t columns) const;

  math::View clock() const { return {&feed_, 0, 1, kClockWords, kClockWords}; }
  math::View table(Table table);
  math::View scratch(const math::View& shape);

  size_t feedBytes() const { return feed_.bytes(); }
  // Returns the feed, with room for `mostRuns` batches.
  math::Feed allocate(math::Device& device, int mostRuns);

  bool fits(const BatchPlan& plan) const;
  // Together these fill feedBytes() at `staged`.
  void packTables(const BatchPlan& plan, std::byte* staged) const;
  void packHeader(const BatchPlan& plan, const Clock& clock, std::byte* staged) const;

 private:
  // Memory that is divided up before it exists.
  class Arena final : public math::Buffer {
   public:
    int64_t take(int64_t elements);
    size_t bytes() const { return elements_ * math::kElementBytes; }
    void allocate(math::Device& device, int copies) { memory_ = device.allocate(copies * bytes()); }
    void* handle() const override { return memory_->handle(); }

   private:
    int64_t elements_ = 0;
    std::unique_ptr<math::Buffer> memory_;
  };

  static constexpr int64_t kNotFed = -1;

  const Schema& schema_;
  std::vector<int64_t> capacities_;
  Arena feed_;  // the clock, the counts, then the tables that the step reads
  Arena workspace_;
  std::vector<int64_t> tableOffsets_;
};

}  // namespace gserver
