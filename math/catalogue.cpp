// On the CPU, scores are compared with each query's k-th best while they are still in registers.
// For narrow vectors, storing and rereading them would take longer than their arithmetic.
#include "math/catalogue.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "math/cpu/flush_denormals.h"
#include "math/cpu/vector_targets.h"
#include "math/gpu_catalogue.h"
#include "math/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/catalogue.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#ifndef PADDLE_CATALOGUE_SHARED
#define PADDLE_CATALOGUE_SHARED
namespace math {
namespace {

// Candidates lie in panels and queries in tiles, each with one value of all its members together.
constexpr int kPanel = 64;
constexpr int kTile = 6;
constexpr size_t kQueriesOfThread = 64 * kTile;  // they stay in the core's own cache

// One thread's part of a search.
struct Scan {
  const float* panels;
  size_t candidates;
  size_t width;
  const float* tiles;
  Catalogue::Barred barred;
  size_t k;
  std::span<std::vector<Match>> lists;
};

size_t roundUp(size_t count, size_t unit) { return (count + unit - 1) / unit * unit; }

}  // namespace
}  // namespace math
#endif

HWY_BEFORE_NAMESPACE();
namespace math::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
constexpr int kLanes = hn::MaxLanes(Tag());
constexpr int kVectors = kLanes == 16 ? 4 : 2;  // a tile's sums nearly fill the registers
constexpr int kColumns = kVectors * kLanes;

// Writes the scores if any beats its row's floor. Returns a bit for each such row.
HWY_INLINE unsigned scoreTile(const float* tile, const float* columns, size_t width,
                              const float* floors, float* scores) {
  const Tag tag;
  hn::Vec<Tag> sums[kTile][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kTile * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(tag);
  size_t left = width;
  do {
#pragma GCC unroll 6
    for (int row = 0; row < kTile; ++row) {
      const auto x = hn::Set(tag, tile[row]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        sums[row][v] = hn::MulAdd(x, hn::Load(tag, columns + v * kLanes), sums[row][v]);
      }
    }
    tile += kTile;
    columns += kPanel;
  } while (--left > 0);
  hn::Mask<Tag> beats[kTile];
  auto any = hn::FirstN(tag, 0);
#pragma GCC unroll 6
  for (int row = 0; row < kTile; ++row) {
    auto most = sums[row][0];
#pragma GCC unroll 4
    for (int v = 1; v < kVectors; ++v) most = hn::Max(most, sums[row][v]);
    beats[row] = most > hn::Set(tag, floors[row]);
    any = hn::Or(any, beats[row]);
  }
  if (hn::AllFalse(tag, any)) return 0;
  unsigned rows = 0;
#pragma GCC unroll 6
  for (int row = 0; row < kTile; ++row) rows |= unsigned{!hn::AllFalse(tag, beats[row])} << row;
#pragma GCC unroll 24
  for (int i = 0; i < kTile * kVectors; ++i) {
    hn::Store(sums[i / kVectors][i % kVectors], tag, scores + i * kLanes);
  }
  return rows;
}

// The candidates that may be among one query's k best, in the order of their numbers. They are
// thinned out and ranked by counting, since a heap or a sort would mispredict every other branch.
class Contenders {
 public:
  static size_t roomFor(size_t k) { return mostKept(k) + kColumns + kLanes; }

  Contenders(size_t k, std::span<const int32_t> barred, float* scores, int32_t* numbers)
      : k_(k), barred_(barred), scores_(scores), numbers_(numbers) {}

  // `scores` are those of `count` candidates from `first` on. Raises the floor now and then.
  void offer(const float* scores, size_t first, size_t count, float& floor) {
    const Tag tag;
    uint64_t places = 0;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      uint64_t bits = 0;
      hn::StoreMaskBits(tag, hn::Load(tag, scores + v * kLanes) > hn::Set(tag, floor),
                        reinterpret_cast<uint8_t*>(&bits));
      places |= bits << v * kLanes;
    }
    places &= ~uint64_t{0} >> (64 - count);
    for (; !barred_.empty() && size_t(barred_[0]) < first + count; barred_ = barred_.subspan(1)) {
      if (size_t(barred_[0]) >= first) places &= ~(uint64_t{1} << (barred_[0] - first));
    }
    for (; places != 0; places &= places - 1, ++size_) {
      const int place = std::countr_zero(places);
      scores_[size_] = std::min(scores[place], FLT_MAX);
      numbers_[size_] = static_cast<int32_t>(first + place);
    }
    if (size_ > mostKept(k_)) floor = thinOut();
  }

  std::vector<Match> best() {
    constexpr size_t kMostCounted = 255;  // counting takes time in the square of this
    if (size_ > k_ + slack()) thinOut();
    std::vector<Match> ranked(size_);
    if (size_ > kMostCounted) {
      for (size_t i = 0; i < size_; ++i) ranked[i] = {numbers_[i], scores_[i]};
      std::ranges::sort(ranked, [](const Match& a, const Match& b) { return isBetter(a, b); });
    } else {
      padScores();
      uint8_t ties[kMostCounted] = {};
      for (size_t i = 0; i < size_; ++i) {
        const size_t better = countAbove(scores_[i]);
        ranked[better + ties[better]++] = {numbers_[i], scores_[i]};
      }
    }
    ranked.resize(std::min(k_, size_));
    return ranked;
  }

 private:
  static size_t mostKept(size_t k) { return 2 * k + 8; }
  size_t slack() const { return k_ / 8 + 2; }
  void padScores() { hn::StoreU(hn::Set(Tag(), -INFINITY), Tag(), scores_ + size_); }

  size_t countAbove(float bound) const {
    const Tag tag;
    size_t count = 0;
    for (size_t i = 0; i < size_; i += kLanes) {
      count += hn::CountTrue(tag, hn::LoadU(tag, scores_ + i) > hn::Set(tag, bound));
    }
    return count;
  }

  // A score that k contenders reach, and that few more exceed.
  float findFloor() const {
    float low = scores_[0], high = scores_[0];
    for (size_t i = 1; i < size_; ++i) {
      low = std::min(low, scores_[i]);
      high = std::max(high, scores_[i]);
    }
    // At least k reach `low`, and fewer exceed `high`.
    while (true) {
      const auto middle = static_cast<float>((double{low} + high) / 2);
      if (!(low < middle && middle < high)) return countAbove(low) < k_ ? low : high;
      const size_t count = countAbove(middle);
      if (count - k_ <= slack()) return middle;  // too few wrap around
      (count < k_ ? high : low) = middle;
    }
  }

  // Returns the score that a later candidate must beat.
  float thinOut() {
    padScores();
    const float floor = findFloor();
    auto tiesWanted = static_cast<int64_t>(k_ - countAbove(floor));
    size_t kept = 0;
    for (size_t i = 0; i < size_; ++i) {
      const float score = scores_[kept] = scores_[i];
      numbers_[kept] = numbers_[i];
      kept += size_t{score > floor};
      if (score == floor && tiesWanted-- > 0) ++kept;
    }
    size_ = kept;
    return floor;
  }

  size_t k_;
  std::span<const int32_t> barred_;  // those still to come
  float* scores_;
  int32_t* numbers_;
  size_t size_ = 0;
};

void scanPanels(const Scan& scan) {
  constexpr size_t kLine = 16;
  const size_t queries = scan.lists.size(), width = scan.width, room = Contenders::roomFor(scan.k);
  std::vector<float> keptScores(queries * room), floors(roundUp(queries, kTile), INFINITY);
  std::vector<int32_t> keptNumbers(queries * room);
  std::vector<Contenders> contenders;
  contenders.reserve(queries);
  for (size_t query = 0; query < queries; ++query) {
    contenders.emplace_back(scan.k, scan.barred[query], &keptScores[query * room],
                            &keptNumbers[query * room]);
    floors[query] = -INFINITY;
  }
  HWY_ALIGN float scores[kTile * kColumns];
  for (size_t first = 0; first < scan.candidates; first += kColumns) {
    const size_t count = std::min<size_t>(kColumns, scan.candidates - first);
    const float* panel = scan.panels + first / kPanel * kPanel * width;
    const float* ahead = panel + kPanel * width;
    for (size_t tile = 0; tile < queries; tile += kTile) {
      for (size_t i = 0; i < width; i += kLine, ahead += kLine) __builtin_prefetch(ahead, 0, 2);
      unsigned rows = scoreTile(scan.tiles + tile * width, panel + first % kPanel, width,
                                &floors[tile], scores);
      for (; rows != 0; rows &= rows - 1) {
        const size_t row = std::countr_zero(rows);
        contenders[tile + row].offer(scores + row * kColumns, first, count, floors[tile + row]);
      }
    }
  }
  std::ranges::transform(contenders, scan.lists.begin(), &Contenders::best);
}

}  // namespace
}  // namespace math::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace math {
namespace {

HWY_EXPORT(scanPanels);

// Writes the rows as the members of groups, from member `first` on.
template <size_t kGroup>
void interleave(std::span<const float> rows, size_t width, size_t first, float* groups) {
  for (size_t member = first; !rows.empty(); ++member, rows = rows.subspan(width)) {
    float* to = groups + member / kGroup * kGroup * width + member % kGroup;
    for (size_t i = 0; i < width; ++i) to[i * kGroup] = rows[i];
  }
}

class HostCatalogue final : public Catalogue {
 public:
  HostCatalogue(Device& device, size_t count, size_t width) : count_(count), width_(width) {
    const size_t bytes = roundUp(count, kPanel) * width * sizeof(float);
    requireMemory(device, static_cast<double>(bytes), "the items' vectors");
    panels_ = device.allocate(bytes);
  }

  void set(size_t first, std::span<const float> candidates) override {
    interleave<kPanel>(candidates, width_, first, panels());
  }

  size_t blockRows(size_t threads) const override { return kQueriesOfThread * threads; }

  Lists search(std::span<const float> queries, Barred barred, int k, ThreadPool& pool) override {
    Lists lists(barred.size());
    const size_t each =
        std::min(kQueriesOfThread, roundUp(lists.size() / pool.shares() + 1, kTile));
    pool.forEachInTurn(static_cast<int>(roundUp(lists.size(), each) / each), [&](int64_t block) {
      const FlushDenormals flushing;
      const size_t first = block * each, count = std::min(each, lists.size() - first);
      std::vector<float> tiles(roundUp(count, kTile) * width_);
      interleave<kTile>(queries.subspan(first * width_, count * width_), width_, 0, tiles.data());
      const Scan scan{.panels = panels(),
                      .candidates = count_,
                      .width = width_,
                      .tiles = tiles.data(),
                      .barred = barred.subspan(first, count),
                      .k = std::min<size_t>(k, count_),
                      .lists = std::span(lists).subspan(first, count)};
      HWY_DYNAMIC_DISPATCH(scanPanels)(scan);
    });
    return lists;
  }

 private:
  float* panels() const { return static_cast<float*>(panels_->handle()); }

  size_t count_;
  size_t width_;
  std::unique_ptr<Buffer> panels_;
};

}  // namespace

std::unique_ptr<Catalogue> Catalogue::on(Device& device, size_t count, size_t width) {
  if (device.traits().isHost) return std::make_unique<HostCatalogue>(device, count, width);
  return makeGpuCatalogue(device, count, width);
}

}  // namespace math
#endif
