#include "gserver/engine/layout.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "math/error.h"
#include "math/matrix.h"

namespace gserver {
namespace {

constexpr int64_t kLineElements = 16;

int64_t roundUp(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

int64_t Layout::Arena::take(int64_t elements) {
  constexpr int64_t kAlignment = 64;  // elements: what cuBLAS's fastest kernels ask for
  constexpr int64_t kMostElements = int64_t{1} << 56;
  if (elements > kMostElements - elements_) throw math::Error("the layers are too large to hold");
  return std::exchange(elements_, elements_ + roundUp(elements, kAlignment));
}

Layout::Layout(const Schema& schema, std::vector<int64_t> capacities)
    : schema_(schema),
      capacities_(std::move(capacities)),
      tableOffsets_(schema.tables().size(), kNotFed) {
  feed_.take(kClockWords + std::ssize(capacities_));
}

int64_t Layout::capacity(Extent extent) const {
  return capacities_[indexOf(schema_.representative(extent))];
}

math::View Layout::shape(Extent rows, int64_t columns) const {
  const auto countIndex = static_cast<int64_t>(schema_.representative(rows));
  return {nullptr, 0, capacity(rows), columns, columns, {&feed_, kClockWords + countIndex}};
}

math::View Layout::table(Table table) {
  if (table == Table::kNone) return {};
  const auto& spec = schema_.tables()[indexOf(table)];
  math::View view = shape(spec.rows, spec.columns);
  view.rows += spec.extraRows;
  int64_t& offset = tableOffsets_[indexOf(table)];
  if (offset == kNotFed) offset = feed_.take(view.rows * view.columns);
  view.buffer = &feed_;
  view.offset = offset;
  return view;
}

math::View Layout::scratch(const math::View& shape) {
  // Wide rows start on cache lines.
  const int64_t stride =
      shape.columns > kLineElements ? roundUp(shape.columns, kLineElements) : shape.columns;
  return {&workspace_, workspace_.take(shape.rows * stride), shape.rows, shape.columns, stride,
          shape.live};
}

math::Feed Layout::allocate(math::Device& device, int mostRuns) {
  math::requireMemory(device, static_cast<double>(mostRuns * feed_.bytes() + workspace_.bytes()),
                      fmt::format("a batch of {} samples", capacity(Extent::kSamples)));
  feed_.allocate(device, mostRuns);
  workspace_.allocate(device, 1);
  return {&feed_, feed_.bytes(), mostRuns};
}

bool Layout::fits(const BatchPlan& plan) const {
  return std::ranges::equal(plan.counts(), capacities_, std::less_equal());
}

void Layout::packTables(const BatchPlan& plan, std::byte* staged) const {
  for (size_t i = 0; i < tableOffsets_.size(); ++i) {
    if (tableOffsets_[i] == kNotFed) continue;
    std::byte* start = staged + tableOffsets_[i] * math::kElementBytes;
    const auto bytes = plan.bytes(static_cast<Table>(i));
    if (!bytes.empty()) std::memcpy(start, bytes.data(), bytes.size());
    if (const auto& spec = schema_.tables()[i]; spec.zeroPadded) {
      const size_t room = capacity(spec.rows) * spec.columns * math::kElementBytes;
      std::memset(start + bytes.size(), 0, room - bytes.size());
    }
  }
}

void Layout::packHeader(const BatchPlan& plan, const Clock& clock, std::byte* staged) const {
  std::memcpy(staged, clock.data(), sizeof clock);
  std::memcpy(staged + sizeof clock, plan.counts().data(), capacities_.size() * sizeof(int32_t));
}

}  // namespace gserver
