#include "math/gpu_catalogue.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "math/error.h"
#include "math/kernels/retrieval/kernels.h"
#include "math/matrix.h"
#include "math/recorder.h"

namespace math {
namespace {

using Lists = Catalogue::Lists;
using Barred = Catalogue::Barred;

constexpr int64_t kTileRows = 4096;  // queries
constexpr int64_t kTileColumns = 4096;
constexpr int64_t kMostHeapElements = 1 << 24;
constexpr int64_t kRowGap = 16;  // or rows of scores would all compete for the same cache sets
// Scheduling takes time in the square of a program's length.
constexpr int64_t kTilesInProgram = 64;

// The search for one k. Scores exist only a tile at a time.
class BestMatches {
 public:
  BestMatches(Device& device, std::span<const float> candidates, int64_t width, int k);

  Lists search(std::span<const float> queries, Barred barred);

 private:
  void sendCandidates(std::span<const float> candidates, int64_t width, int64_t tileColumns);
  void sendBarred(Barred barred);
  void record();

  Device& device_;
  int64_t count_;  // of candidates
  int64_t blockRows_;
  int k_;
  std::unique_ptr<Matrix> candidates_, queries_, scores_, range_, best_, bestIds_;
  std::unique_ptr<Matrix> barredStarts_, barred_;
  std::vector<std::unique_ptr<Program>> programs_;
};

BestMatches::BestMatches(Device& device, std::span<const float> candidates, int64_t width, int k)
    : device_(device), count_(std::ssize(candidates) / width) {
  k_ = static_cast<int>(std::clamp<int64_t>(k, 1, std::max<int64_t>(count_, 1)));
  blockRows_ = std::clamp<int64_t>(kMostHeapElements / k_, 1, kTileRows);
  const int64_t tileColumns = std::clamp<int64_t>(count_, 1, kTileColumns);
  requireMemory(device, static_cast<double>(candidates.size_bytes()), "the items' vectors");
  sendCandidates(candidates, width, tileColumns);
  queries_ = Matrix::create(device, blockRows_, width);
  scores_ = Matrix::create(device, blockRows_, tileColumns + kRowGap);
  range_ = Matrix::create(device, blockRows_, 2);
  best_ = Matrix::create(device, blockRows_, k_);
  bestIds_ = Matrix::create(device, blockRows_, k_);
  barredStarts_ = Matrix::create(device, blockRows_ + 1, 1);
}

// A tile is `width` rows, with a column for each of its candidates.
void BestMatches::sendCandidates(std::span<const float> candidates, int64_t width,
                                 int64_t tileColumns) {
  const int64_t tiles = (count_ + tileColumns - 1) / tileColumns;
  candidates_ = Matrix::create(device_, tiles * width, tileColumns);
  std::vector<float> tile(width * tileColumns);
  for (int64_t number = 0, first = 0; number < tiles; ++number, first += tileColumns) {
    for (int64_t column = 0; column < std::min(tileColumns, count_ - first); ++column) {
      for (int64_t row = 0; row < width; ++row) {
        tile[row * tileColumns + column] = candidates[(first + column) * width + row];
      }
    }
    device_.write(candidates_->view().rowRange(number * width, width), tile.data());
  }
}

void BestMatches::record() {
  programs_.clear();
  const View &candidates = candidates_->view(), &best = best_->view(), &range = range_->view();
  const int64_t tileColumns = candidates.columns, width = queries_->view().columns;
  Recorder recorder;
  recorder.map(kernels::fill, assign(best), -INFINITY);
  for (int64_t first = 0, tiles = 1; first < count_; first += tileColumns, ++tiles) {
    const int64_t count = std::min(tileColumns, count_ - first);
    const View scores = scores_->view().columnRange(0, count);
    recorder.setOrigin("the search for the best items");
    recorder.multiply(assign(scores), queries_->view(),
                      candidates.rowRange((tiles - 1) * width, width).columnRange(0, count));
    recorder.launch(kernels::findContenders, scores, assign(range), scores, best);
    recorder.launch(kernels::admitContenders, range.columnRange(0, 1), update(best),
                    update(bestIds_->view()), scores, range, barredStarts_->view(), barred_->view(),
                    static_cast<int>(first), k_);
    if (tiles % kTilesInProgram == 0) programs_.push_back(device_.compile(recorder.finish(), {}));
  }
  if (auto rest = recorder.finish(); !rest.empty()) {
    programs_.push_back(device_.compile(std::move(rest), {}));
  }
}

void BestMatches::sendBarred(Barred barred) {
  std::vector<int32_t> starts{0}, all;
  for (const std::vector<int32_t>& own : barred) {
    all.insert(all.end(), own.begin(), own.end());
    if (all.size() > INT32_MAX / 2) throw Error("a block of users has seen too many items to list");
    starts.push_back(static_cast<int32_t>(all.size()));
  }
  starts.resize(blockRows_ + 1, starts.back());
  if (!barred_ || barred_->view().rows < std::ssize(all)) {
    barred_ = Matrix::create(device_, static_cast<int64_t>(std::bit_ceil(all.size() + 1)), 1);
    record();
  }
  device_.write(barredStarts_->view(), starts.data());
  if (!all.empty()) device_.write(barred_->view().rowRange(0, std::ssize(all)), all.data());
}

Lists BestMatches::search(std::span<const float> queries, Barred barred) {
  const int64_t width = queries_->view().columns;
  Lists lists(barred.size());
  for (int64_t first = 0; first < std::ssize(lists); first += blockRows_) {
    const int64_t count = std::min(blockRows_, std::ssize(lists) - first);
    sendBarred(barred.subspan(first, count));
    device_.write(queries_->view().rowRange(0, count), queries.data() + first * width);
    for (const auto& program : programs_) program->runOnce();
    const auto scores = best_->hostRows(0, count), ids = bestIds_->hostRows(0, count);
    for (int64_t row = 0; row < count; ++row) {
      std::vector<Match>& matches = lists[first + row];
      matches.reserve(k_);
      for (int64_t i = row * k_; i < (row + 1) * k_; ++i) {
        if (scores[i] > -INFINITY) matches.push_back({std::bit_cast<int32_t>(ids[i]), scores[i]});
      }
      std::ranges::sort(matches, isBetter);
    }
  }
  return lists;
}

class GpuCatalogue final : public Catalogue {
 public:
  GpuCatalogue(Device& device, size_t count, size_t width)
      : device_(device), candidates_(count * width), width_(static_cast<int64_t>(width)) {}

  void set(size_t first, std::span<const float> candidates) override {
    std::ranges::copy(candidates, candidates_.data() + first * width_);
  }

  size_t blockRows(size_t /*threads*/) const override { return kTileRows; }

  Lists search(std::span<const float> queries, Barred barred, int k,
               ThreadPool& /*pool*/) override {
    if (!best_ || k_ != k) best_.emplace(device_, candidates_, width_, k_ = k);
    return best_->search(queries, barred);
  }

 private:
  Device& device_;
  std::vector<float> candidates_;
  int64_t width_;
  int k_ = 0;
  std::optional<BestMatches> best_;
};

}  // namespace

std::unique_ptr<Catalogue> makeGpuCatalogue(Device& device, size_t count, size_t width) {
  return std::make_unique<GpuCatalogue>(device, count, width);
}

}  // namespace math
