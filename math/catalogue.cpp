// On the CPU, scores are compared with each query's k-th best while they are still in registers.
// For narrow vectors, storing and rereading them would take longer than their arithmetic.
#include "math/catalogue.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "math/cpu/flush_denormals.h"
#include "math/cpu/vector_targets.h"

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

// The best candidates so far of some queries, as heaps with the worst on top.
struct Leaders {
  std::span<std::vector<Match>> heaps;
  Catalogue::Barred barred;
  size_t k;
  int64_t candidates;
  std::vector<float> floors;  // a score must beat its query's

  void offer(size_t query, int64_t candidate, float score) {
    if (!(score > floors[query]) || candidate >= candidates ||
        std::ranges::binary_search(barred[query], candidate)) {
      return;
    }
    std::vector<Match>& heap = heaps[query];
    const Match match{static_cast<int32_t>(candidate), score};
    if (heap.size() < k) {
      heap.push_back(match);
      if (heap.size() < k) return;
      std::ranges::make_heap(heap, isBetter);
    } else {
      replaceWorst(heap, match);
    }
    floors[query] = heap.front().score;
  }

  static void replaceWorst(std::span<Match> heap, Match match) {
    size_t hole = 0;
    for (size_t child = 1; child < heap.size(); child = 2 * hole + 1) {
      child += size_t{isBetter(heap[child], heap[std::min(child + 1, heap.size() - 1)])};
      if (!isBetter(match, heap[child])) break;
      heap[hole] = heap[child];
      hole = child;
    }
    heap[hole] = match;
  }
};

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
HWY_INLINE unsigned scoreTile(const float* tile, const float* columns, int64_t width,
                              const float* floors, float* scores) {
  const Tag tag;
  hn::Vec<Tag> sums[kTile][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kTile * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(tag);
  int64_t left = width;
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
  unsigned rows = 0;
#pragma GCC unroll 6
  for (int row = 0; row < kTile; ++row) {
    auto most = sums[row][0];
#pragma GCC unroll 4
    for (int v = 1; v < kVectors; ++v) most = hn::Max(most, sums[row][v]);
    rows |= unsigned{!hn::AllFalse(tag, most > hn::Set(tag, floors[row]))} << row;
  }
  if (rows == 0) return 0;
#pragma GCC unroll 24
  for (int i = 0; i < kTile * kVectors; ++i) {
    hn::Store(sums[i / kVectors][i % kVectors], tag, scores + i * kLanes);
  }
  return rows;
}

void offerRow(const float* scores, size_t query, int64_t firstCandidate, Leaders& leaders) {
  const Tag tag;
  uint64_t places = 0;
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    uint64_t bits = 0;
    hn::StoreMaskBits(tag, hn::Load(tag, scores + v * kLanes) > hn::Set(tag, leaders.floors[query]),
                      reinterpret_cast<uint8_t*>(&bits));
    places |= bits << v * kLanes;
  }
  for (; places != 0; places &= places - 1) {
    const int place = std::countr_zero(places);
    leaders.offer(query, firstCandidate + place, scores[place]);
  }
}

void scanPanels(const float* tiles, const float* panels, int64_t width, Leaders& leaders) {
  constexpr int64_t kLine = 16;
  HWY_ALIGN float scores[kTile * kColumns];
  const size_t queries = leaders.floors.size();
  const float* floors = leaders.floors.data();
  for (int64_t first = 0; first < leaders.candidates; first += kColumns) {
    const float* panel = panels + first / kPanel * kPanel * width;
    const float* ahead = panel + kPanel * width;
    for (size_t query = 0; query < queries; query += kTile) {
      for (int64_t i = 0; i < width; i += kLine, ahead += kLine) __builtin_prefetch(ahead, 0, 2);
      unsigned rows =
          scoreTile(tiles + query * width, panel + first % kPanel, width, floors + query, scores);
      for (; rows != 0; rows &= rows - 1) {
        const int row = std::countr_zero(rows);
        offerRow(scores + row * kColumns, query + row, first, leaders);
      }
    }
  }
}

}  // namespace
}  // namespace math::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace math {
namespace {

HWY_EXPORT(scanPanels);

size_t roundUp(size_t count, size_t unit) { return (count + unit - 1) / unit * unit; }

// `to` has room for whole groups. The last is filled with zeros.
template <size_t kGroup>
void interleave(std::span<const float> rows, size_t width, float* to) {
  const size_t count = rows.size() / width;
  for (size_t row = 0; row < roundUp(count, kGroup); ++row) {
    float* first = to + row / kGroup * kGroup * width + row % kGroup;
    for (size_t i = 0; i < width; ++i) first[i * kGroup] = row < count ? rows[row * width + i] : 0;
  }
}

class HostCatalogue final : public Catalogue {
 public:
  HostCatalogue(Device& device, std::span<const float> candidates, int64_t width)
      : width_(width), count_(candidates.size() / width) {
    requireMemory(device, static_cast<double>(candidates.size_bytes()), "the items' vectors");
    panels_ = device.allocate(roundUp(count_, kPanel) * width_ * sizeof(float));
    interleave<kPanel>(candidates, width_, panels());
  }

  size_t blockRows(size_t threads) const override { return kQueriesOfThread * threads; }

  Lists search(std::span<const float> queries, Barred barred, int k, ThreadPool& pool) override {
    Lists lists(barred.size());
    const size_t each =
        std::min(kQueriesOfThread, roundUp(lists.size() / pool.shares() + 1, kTile));
    pool.forEachInTurn(static_cast<int>(roundUp(lists.size(), each) / each), [&](int64_t block) {
      const size_t first = block * each, count = std::min(each, lists.size() - first);
      Leaders leaders{std::span(lists).subspan(first, count), barred.subspan(first, count),
                      std::min<size_t>(k, count_), static_cast<int64_t>(count_),
                      std::vector<float>(count, -INFINITY)};
      searchBlock(queries.subspan(first * width_, count * width_), leaders);
    });
    return lists;
  }

 private:
  float* panels() const { return static_cast<float*>(panels_->handle()); }

  void searchBlock(std::span<const float> queries, Leaders& leaders) const {
    const FlushDenormals flushing;
    leaders.floors.resize(roundUp(leaders.heaps.size(), kTile), INFINITY);
    for (std::vector<Match>& heap : leaders.heaps) heap.reserve(leaders.k);
    std::vector<float> tiles(leaders.floors.size() * width_);
    interleave<kTile>(queries, width_, tiles.data());
    HWY_DYNAMIC_DISPATCH(scanPanels)(tiles.data(), panels(), static_cast<int64_t>(width_), leaders);
    for (std::vector<Match>& heap : leaders.heaps) std::ranges::sort(heap, isBetter);
  }

  size_t width_;
  size_t count_;
  std::unique_ptr<Buffer> panels_;
};

class GpuCatalogue final : public Catalogue {
 public:
  GpuCatalogue(Device& device, std::vector<float> candidates, int64_t width)
      : device_(device), candidates_(std::move(candidates)), width_(width) {}

  size_t blockRows(size_t /*threads*/) const override { return BestMatches::kBlockOfGpu; }

  Lists search(std::span<const float> queries, Barred barred, int k,
               ThreadPool& /*pool*/) override {
    if (!best_ || k_ != k) {
      best_.reset();
      best_ = std::make_unique<BestMatches>(device_, 1, candidates_, width_, k_ = k);
    }
    Lists lists(barred.size());
    best_->search(
        queries, [&](int64_t query) { return std::span(barred[query]); },
        [&](int64_t query, std::span<const Match> best) {
          lists[query].assign(best.begin(), best.end());
        });
    return lists;
  }

 private:
  Device& device_;
  std::vector<float> candidates_;
  int64_t width_;
  int k_ = 0;
  std::unique_ptr<BestMatches> best_;
};

}  // namespace

std::unique_ptr<Catalogue> Catalogue::on(Device& device, std::vector<float> candidates,
                                         int64_t width) {
  if (device.traits().isHost) return std::make_unique<HostCatalogue>(device, candidates, width);
  return std::make_unique<GpuCatalogue>(device, std::move(candidates), width);
}

}  // namespace math
#endif
