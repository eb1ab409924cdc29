#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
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
  // What one call of `table` or `scratch` handed out.
  struct Array {
    math::View view;
    Table table;  // if it is fed
  };

  // One capacity for each extent.
  Layout(const Schema& schema, std::vector<int64_t> capacities, bool isBody = false);

  const Schema& schema() const { return schema_; }
  bool isBody() const { return isBody_; }
  int64_t capacity(Extent extent) const;
  // The rows of an extent, with no memory behind them.
  math::View shape(Extent rows, int64_t columns) const;

  math::View clock() const { return {&feed_, 0, 1, kClockWords, kClockWords}; }
  math::View table(Table table);
  math::View scratch(const math::View& shape);

  math::View state(BatchState state) const { return states_[indexOf(state)]; }

  // The array of which a view is part, if that is one of this layout's.
  std::optional<Array> arrayOf(const math::View& view) const;
  // The extent whose rows a view has, if the host counts them.
  Extent extentOf(const math::View& view) const;
  bool owns(const math::View& view) const;

  // A loop's body has a layout of its own, for the largest step.
  Layout& body(LoopId loop) { return *bodies_[indexOf(loop)]; }
  // Room in the feed for those of a loop's steps. The body must have all its tables by now.
  math::View stepFeeds(LoopId loop, bool backwards);
  // In a body's feed: an extent's rows in the earlier steps; for Extent::kNone, their number.
  math::View rowsBefore(Extent extent) const;
  math::Feed bodyFeed() const;

  size_t feedBytes() const;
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
    void allocate(math::Device& device, size_t size) { memory_ = device.allocate(size); }
    void* handle() const override { return memory_->handle(); }

   private:
    int64_t elements_ = 0;
    std::unique_ptr<math::Buffer> memory_;
  };

  struct StepFeeds {
    LoopId loop;
    bool backwards;
    math::View view;
  };

  static constexpr int64_t kNotFed = -1;

  double bytesNeeded(int mostRuns) const;
  void allocateArenas(math::Device& device, int mostRuns);
  // Calls visit(the body's layout, the step's plan, its staged feed, its number) for each step.
  template <class Visit>
  void forEachStep(const StepFeeds& feeds, const BatchPlan& plan, std::byte* staged,
                   const Visit& visit) const;

  const Schema& schema_;
  std::vector<int64_t> capacities_;
  Arena feed_;  // the clock, the counts, then the tables that the step reads
  Arena workspace_;
  bool isBody_;
  std::vector<int64_t> tableOffsets_;
  std::vector<Array> arrays_;
  std::map<Extent, math::LiveCount> computedCounts_;
  std::vector<math::View> states_;
  std::vector<std::unique_ptr<Layout>> bodies_;
  std::vector<StepFeeds> stepFeeds_;
  size_t feedUnit_ = 1;  // the largest of the bodies' feeds
};

}  // namespace gserver
