#include "math/cpu/cpu_loop.h"

#include <algorithm>
#include <utility>

#include "math/cpu/flush_denormals.h"

namespace math {

CpuLoop::CpuLoop(Loop loop, ThreadPool& pool) : loop_(std::move(loop)), pool_(pool) {
  // With fewer rows it is better to divide the weights' columns.
  constexpr int64_t kLeastRowsOfShare = 4;
  const int64_t rows = loop_.independentRows.rows;
  if (rows == 0 || (pool.shares() > 1 && rows < kLeastRowsOfShare * pool.shares())) {
    waves_.emplace(loop_.body, pool, [&](const Chain& chain) -> std::unique_ptr<CpuTask> {
      if (auto packed = makePacked(chain)) return packed;
      return makeTask(chain);
    });
    return;
  }
  for (const Wave& wave : loop_.body) {
    for (const Chain& chain : wave.chains) {
      std::unique_ptr<RowTask> task = makePacked(chain);
      rowTasks_.push_back(task ? std::move(task) : makeKernelTask(chain));
    }
  }
}

std::unique_ptr<PackedProduct> CpuLoop::makePacked(const Chain& chain) {
  if (std::ranges::count(loop_.steadyProducts, chain.front().id) == 0) return nullptr;
  auto product = std::make_unique<PackedProduct>(std::get<DenseProduct>(chain.front().work));
  packed_.push_back(product.get());
  return product;
}

void CpuLoop::run(const Addresses& outer) const {
  const int64_t feeds = outer.liveRows(loop_.feeds);
  if (feeds == 0) return;
  if (!packed_.empty()) {
    pool_.run([&](int share) {
      for (PackedProduct* product : packed_) product->pack(outer, share, pool_.shares());
    });
  }
  if (!waves_) return pool_.run([&](int share) { runOwnRows(outer, share); });
  for (int64_t step = 0; step < std::max(feeds, loop_.leastSteps); ++step) {
    waves_->run(atStep(outer, std::min(step, feeds - 1)));
    if (loop_.goesOn && *outer.of<int32_t>(loop_.goesOn.buffer, loop_.goesOn.offset) == 0) return;
  }
}

Addresses CpuLoop::atStep(const Addresses& outer, int64_t step) const {
  const View& feeds = loop_.feeds;
  return {loop_.feed.buffer,
          outer.staged(feeds.buffer) + (feeds.offset + step * feeds.stride) * kElementBytes,
          &outer};
}

int64_t CpuLoop::firstRowOf(const Addresses& outer, int share) const {
  const View& rows = loop_.independentRows;
  if (share == 0 || share == pool_.shares()) return share == 0 ? 0 : rows.rows;
  const int64_t steps = outer.liveRows(loop_.feeds);
  const auto workBefore = [&](int64_t row) {
    int64_t work = 0;
    for (int64_t step = 0; step < steps; ++step) {
      work += std::min(row, atStep(outer, step).liveRows(rows));
    }
    return work;
  };
  const int64_t wanted = workBefore(rows.rows) * share / pool_.shares();
  Span left{0, rows.rows};
  while (left.size() > 0) {
    const int64_t middle = (left.begin + left.end) / 2;
    left = workBefore(middle) < wanted ? Span{middle + 1, left.end} : Span{left.begin, middle};
  }
  return left.begin;
}

void CpuLoop::runOwnRows(const Addresses& outer, int share) const {
  const FlushDenormals flush;
  const Span own{firstRowOf(outer, share), firstRowOf(outer, share + 1)};
  const int64_t steps = outer.liveRows(loop_.feeds);
  for (int64_t step = 0; step < steps; ++step) {
    const Addresses addresses = atStep(outer, step);
    const int64_t live = addresses.liveRows(loop_.independentRows);
    const Span rows{own.begin, std::min(own.end, live)};
    if (rows.size() <= 0) continue;
    for (const auto& task : rowTasks_) task->runRows(addresses, rows, live);
  }
}

}  // namespace math
