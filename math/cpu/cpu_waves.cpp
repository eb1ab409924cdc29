#include "math/cpu/cpu_waves.h"

#include <algorithm>

#include "math/cpu/cpu_loop.h"
#include "math/cpu/flush_denormals.h"

namespace math {
namespace {

// Less work than this does not pay for a barrier and for moving data between cores.
constexpr double kLeastSharedNanoseconds = 8000;
// Within a shared wave even small tasks are divided, since that leaves rows on their own cores.
constexpr double kLeastPartNanoseconds = 300;

}  // namespace

CpuWaves::CpuWaves(const std::vector<Wave>& waves, ThreadPool& pool, const MakeTask& make)
    : pool_(pool) {
  for (const Wave& wave : waves) {
    Tasks tasks;
    for (const Chain& chain : wave.chains) {
      if (const Loop* loop = loopOf(chain)) {
        rounds_.push_back({{}, std::make_unique<CpuLoop>(*loop, pool)});
      } else {
        tasks.push_back(make(chain));
      }
    }
    while (!tasks.empty()) tasks = addRound(std::move(tasks));
  }
}

CpuWaves::~CpuWaves() = default;

void CpuWaves::run(const Addresses& addresses) const {
  const FlushDenormals flush;
  const auto runParts = [&](const std::vector<Part>& parts) {
    for (const Part& part : parts) part.task->run(addresses, part.index, part.count);
  };
  for (const Round& round : rounds_) {
    if (round.loop) {
      round.loop->run(addresses);
    } else if (round.shares.size() > 1 && round.isWorthSharing(addresses)) {
      pool_.run([&](int share) {
        const FlushDenormals flushOnHelper;
        runParts(round.shares[share]);
      });
    } else {
      for (const auto& parts : round.shares) runParts(parts);
    }
  }
}

// A recording that has grown for large batches may be replayed for a single row.
bool CpuWaves::Round::isWorthSharing(const Addresses& addresses) const {
  double total = 0;
  for (const auto& [nanoseconds, rows] : estimates) {
    total += rows.rows == 0 ? nanoseconds
                            : nanoseconds * static_cast<double>(addresses.liveRows(rows)) /
                                  static_cast<double>(rows.rows);
    if (total >= kLeastSharedNanoseconds) return true;
  }
  return false;
}

CpuWaves::Tasks CpuWaves::addRound(Tasks tasks) {
  double total = 0;
  for (const auto& task : tasks) total += task->nanoseconds();
  const int shareCount = total < kLeastSharedNanoseconds ? 1 : pool_.shares();
  Round& round = rounds_.emplace_back();
  auto& shares = round.shares;
  shares.resize(shareCount);
  std::vector<double> load(shareCount);
  Tasks following;
  for (auto& task : tasks) {
    const double time = task->nanoseconds();
    round.estimates.push_back({time, task->batchRows()});
    const int count =
        static_cast<int>(std::clamp<double>(time / kLeastPartNanoseconds, 1, shareCount));
    for (int index = 0; index < count; ++index) {
      const auto share =
          count == shareCount ? index : std::ranges::min_element(load) - load.begin();
      shares[share].push_back({task.get(), index, count});
      load[share] += time / count;
    }
    if (auto next = task->divideInto(count)) following.push_back(std::move(next));
    tasks_.push_back(std::move(task));
  }
  return following;
}

}  // namespace math
