#include "math/best_matches.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "math/error.h"
#include "math/kernels/retrieval/kernels.h"
#include "math/recorder.h"

namespace math {
namespace {

struct TileShape {
  int64_t rows;
  int64_t columns;
};
constexpr TileShape kTileOfThread{192, 512};  // it stays in the core's own cache
constexpr TileShape kTileOfGpu{4096, 4096};
constexpr int64_t kMostHeapElements = 1 << 24;
// Scheduling takes time in the square of a program's length.
constexpr int64_t kTilesInProgram = 64;

}  // namespace

BestMatches::BestMatches(Device& device, int threads, std::span<const float> candidates,
                         int64_t width, int k)
    : device_(device) {
  const int64_t count = std::ssize(candidates) / width;
  k_ = static_cast<int>(std::clamp<int64_t>(k, 1, std::max<int64_t>(count, 1)));
  const bool isHost = device.traits().isHost;
  blockRows_ = std::clamp<int64_t>(kMostHeapElements / k_, 1,
                                   isHost ? kTileOfThread.rows * threads : kTileOfGpu.rows);
  const int64_t tileColumns = std::min(count, (isHost ? kTileOfThread : kTileOfGpu).columns);
  requireMemory(device, static_cast<double>(candidates.size_bytes()), "the items' vectors");
  candidates_ = Matrix::create(device, count, width);
  device.write(candidates_->view(), candidates.data());
  queries_ = Matrix::create(device, blockRows_, width);
  scores_ = Matrix::create(device, blockRows_, tileColumns);
  range_ = Matrix::create(device, blockRows_, 2);
  best_ = Matrix::create(device, blockRows_, k_);
  bestIds_ = Matrix::create(device, blockRows_, k_);
  barredStarts_ = Matrix::create(device, blockRows_ + 1, 1);
}

BestMatches::~BestMatches() = default;

void BestMatches::record() {
  programs_.clear();
  const View &candidates = candidates_->view(), &best = best_->view(), &range = range_->view();
  const int64_t tileColumns = scores_->view().columns;
  Recorder recorder;
  recorder.map(kernels::fill, assign(best), -INFINITY);
  for (int64_t first = 0, tiles = 1; first < candidates.rows; first += tileColumns, ++tiles) {
    const int64_t count = std::min(tileColumns, candidates.rows - first);
    const View scores = scores_->view().columnRange(0, count);
    recorder.setOrigin("the search for the best items");
    recorder.multiply(assign(scores), queries_->view(),
                      Transposed{candidates.rowRange(first, count)});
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

void BestMatches::sendBarred(int64_t first, int64_t count, const Barred& barred) {
  std::vector<int32_t> starts{0}, all;
  for (int64_t query = first; query < first + count; ++query) {
    const std::span<const int32_t> own = barred(query);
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

void BestMatches::search(std::span<const float> queries, const Barred& barred, const Sink& sink) {
  const int64_t width = queries_->view().columns;
  const int64_t rows = std::ssize(queries) / width;
  std::vector<Match> matches;
  for (int64_t first = 0; first < rows; first += blockRows_) {
    const int64_t count = std::min(blockRows_, rows - first);
    sendBarred(first, count, barred);
    device_.write(queries_->view().rowRange(0, count), queries.data() + first * width);
    for (const auto& program : programs_) program->runOnce();
    const auto scores = best_->hostRows(0, count), ids = bestIds_->hostRows(0, count);
    for (int64_t row = 0; row < count; ++row) {
      matches.clear();
      for (int64_t i = row * k_; i < (row + 1) * k_; ++i) {
        if (scores[i] > -INFINITY) matches.push_back({std::bit_cast<int32_t>(ids[i]), scores[i]});
      }
      std::ranges::sort(matches, isBetter);
      sink(first + row, matches);
    }
  }
}

}  // namespace math
