#include "gserver/engine/layout.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "gserver/random.h"
#include "math/error.h"
#include "math/matrix.h"

namespace gserver {
namespace {

constexpr int64_t kLineElements = 16;
constexpr int kMostStepsInOneRun = 16;

int64_t roundUp(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

int64_t Layout::Arena::take(int64_t elements) {
  constexpr int64_t kAlignment = 64;  // elements: what cuBLAS's fastest kernels ask for
  constexpr int64_t kMostElements = int64_t{1} << 56;
  if (elements > kMostElements - elements_) throw math::Error("the layers are too large to hold");
  return std::exchange(elements_, elements_ + roundUp(elements, kAlignment));
}

Layout::Layout(const Schema& schema, std::vector<int64_t> capacities, bool isBody)
    : schema_(schema),
      capacities_(std::move(capacities)),
      isBody_(isBody),
      tableOffsets_(schema.tables().size(), kNotFed) {
  const int64_t extents = std::ssize(capacities_);
  feed_.take(kClockWords + (isBody ? 2 * extents + 1 : extents));
  for (size_t i = 0; i < capacities_.size(); ++i) {
    if (!schema.isOnDevice(static_cast<Extent>(i))) continue;
    const math::View count = scratch({.rows = 1, .columns = 1});
    computedCounts_[static_cast<Extent>(i)] = {count.buffer, count.offset, true};
  }
  for (const auto& [rows, columns] : schema.states()) {
    states_.push_back(scratch({.rows = capacity(rows), .columns = columns}));
  }
  for (const Schema::LoopSpec& loop : schema.loops()) {
    std::vector<int64_t> most(loop.body->extentCount());
    for (size_t i = 0; i < most.size(); ++i) {
      most[i] = capacity(loop.body->extent(static_cast<Extent>(i)).most);
    }
    bodies_.push_back(std::make_unique<Layout>(*loop.body, std::move(most), true));
  }
}

int64_t Layout::capacity(Extent extent) const {
  return capacities_[indexOf(schema_.representative(extent))];
}

math::View Layout::shape(Extent rows, int64_t columns) const {
  const Extent counted = schema_.representative(rows);
  const math::LiveCount fed{&feed_, kClockWords + static_cast<int64_t>(counted)};
  return {nullptr, 0,       capacity(rows),
          columns, columns, schema_.isOnDevice(counted) ? computedCounts_.at(counted) : fed};
}

math::View Layout::table(Table table) {
  if (table == Table::kNone) return {};
  const auto& spec = schema_.tables()[indexOf(table)];
  math::View view = shape(spec.rows, spec.columns);
  view.rows += spec.extraRows;
  Arena& arena = spec.isOnDevice ? workspace_ : feed_;
  view.buffer = &arena;
  int64_t& offset = tableOffsets_[indexOf(table)];
  if (offset == kNotFed) {
    view.offset = offset = arena.take(view.rows * view.columns);
    arrays_.push_back({view, spec.isOnDevice ? Table::kNone : table});
  }
  view.offset = offset;
  return view;
}

math::View Layout::scratch(const math::View& shape) {
  // Wide rows start on cache lines.
  const int64_t stride =
      shape.columns > kLineElements ? roundUp(shape.columns, kLineElements) : shape.columns;
  const math::View view{&workspace_, workspace_.take(shape.rows * stride),
                        shape.rows,  shape.columns,
                        stride,      shape.live};
  arrays_.push_back({view, Table::kNone});
  return view;
}

std::optional<Layout::Array> Layout::arrayOf(const math::View& view) const {
  const auto found = std::ranges::find_if(arrays_, [&](const Array& array) {
    const int64_t within = view.offset - array.view.offset;
    return view.buffer == array.view.buffer && within >= 0 &&
           within < array.view.rows * array.view.stride;
  });
  return found != arrays_.end() ? std::optional(*found) : std::nullopt;
}

Extent Layout::extentOf(const math::View& view) const {
  if (view.live.buffer != &feed_) return Extent::kNone;
  const auto extent = static_cast<Extent>(view.live.offset - kClockWords);
  return view.rows == capacity(extent) ? extent : Extent::kNone;
}

bool Layout::owns(const math::View& view) const {
  return view.buffer == &feed_ || view.buffer == &workspace_;
}

math::View Layout::stepFeeds(LoopId loop, bool backwards) {
  const size_t bytes = body(loop).feedBytes();
  const auto size = static_cast<int64_t>(bytes / math::kElementBytes);
  feedUnit_ = std::max(feedUnit_, bytes);
  math::View view = shape(schema_.loops()[indexOf(loop)].steps, size);
  view.buffer = &feed_;
  view.offset = roundUp(feed_.take((view.rows + 1) * size), size);
  stepFeeds_.push_back({loop, backwards, view});
  return view;
}

math::View Layout::rowsBefore(Extent extent) const {
  const int64_t word =
      extent == Extent::kNone ? 0 : 1 + static_cast<int64_t>(schema_.representative(extent));
  return {&feed_, kClockWords + std::ssize(capacities_) + word, 1, 1, 1};
}

math::Feed Layout::bodyFeed() const { return {&feed_, feedBytes(), kMostStepsInOneRun}; }

// A GPU finds a step's feed in the staging area by its number, so every size must divide those
// around it.
size_t Layout::feedBytes() const {
  return isBody_ ? std::bit_ceil(feed_.bytes())
                 : (feed_.bytes() + feedUnit_ - 1) / feedUnit_ * feedUnit_;
}

double Layout::bytesNeeded(int mostRuns) const {
  double bytes =
      mostRuns * static_cast<double>(feedBytes()) + static_cast<double>(workspace_.bytes());
  for (const auto& body : bodies_) bytes += body->bytesNeeded(kMostStepsInOneRun);
  return bytes;
}

void Layout::allocateArenas(math::Device& device, int mostRuns) {
  feed_.allocate(device, mostRuns * feedBytes());
  workspace_.allocate(device, workspace_.bytes());
  for (const auto& body : bodies_) body->allocateArenas(device, kMostStepsInOneRun);
}

math::Feed Layout::allocate(math::Device& device, int mostRuns) {
  math::requireMemory(device, bytesNeeded(mostRuns),
                      fmt::format("a batch of {} samples", capacity(Extent::kSamples)));
  allocateArenas(device, mostRuns);
  return {&feed_, feedBytes(), mostRuns};
}

template <class Visit>
void Layout::forEachStep(const StepFeeds& feeds, const BatchPlan& plan, std::byte* staged,
                         const Visit& visit) const {
  const auto steps = plan.steps(feeds.loop);
  for (int64_t step = 0; step < std::ssize(steps); ++step) {
    const int64_t place = feeds.backwards ? std::ssize(steps) - 1 - step : step;
    visit(*bodies_[indexOf(feeds.loop)], steps[step],
          staged + (feeds.view.offset + place * feeds.view.stride) * math::kElementBytes, step);
  }
}

bool Layout::fits(const BatchPlan& plan) const {
  return std::ranges::equal(plan.roomNeeded(), capacities_, std::less_equal());
}

void Layout::packTables(const BatchPlan& plan, std::byte* staged) const {
  for (size_t i = 0; i < tableOffsets_.size(); ++i) {
    if (tableOffsets_[i] == kNotFed || schema_.tables()[i].isOnDevice) continue;
    std::byte* start = staged + tableOffsets_[i] * math::kElementBytes;
    const auto bytes = plan.bytes(static_cast<Table>(i));
    if (!bytes.empty()) std::memcpy(start, bytes.data(), bytes.size());
    if (const auto& spec = schema_.tables()[i]; spec.zeroPadded) {
      const size_t room = capacity(spec.rows) * spec.columns * math::kElementBytes;
      std::memset(start + bytes.size(), 0, room - bytes.size());
    }
  }
  for (const StepFeeds& feeds : stepFeeds_) {
    const int32_t* previous = nullptr;  // the counts in the feed of the step before
    forEachStep(feeds, plan, staged,
                [&](const Layout& body, const BatchPlan& step, std::byte* feed, int64_t number) {
                  body.packTables(step, feed);
                  const size_t extents = step.counts().size();
                  int32_t* counts = reinterpret_cast<int32_t*>(feed) + kClockWords;
                  std::ranges::copy(step.counts(), counts);
                  counts[extents] = static_cast<int32_t>(number);
                  for (size_t i = 0; i < extents; ++i) {
                    const size_t before = extents + 1 + i;
                    counts[before] = number > 0 ? previous[before] + previous[i] : 0;
                  }
                  previous = counts;
                });
  }
}

void Layout::packHeader(const BatchPlan& plan, const Clock& clock, std::byte* staged) const {
  std::memcpy(staged, clock.data(), sizeof clock);
  std::memcpy(staged + sizeof clock, plan.counts().data(), capacities_.size() * sizeof(int32_t));
  for (const StepFeeds& feeds : stepFeeds_) {
    const uint64_t stream = randomBits(clock[kClockRandom], indexOf(feeds.loop));
    forEachStep(feeds, plan, staged,
                [&](const Layout& body, const BatchPlan& step, std::byte* feed, int64_t number) {
                  Clock own = clock;
                  own[kClockRandom] = static_cast<int32_t>(randomBits(stream, number));
                  body.packHeader(step, own, feed);
                });
  }
}

}  // namespace gserver
