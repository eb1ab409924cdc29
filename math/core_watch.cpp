#include "math/core_watch.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <utility>

namespace math {

using namespace std::chrono_literals;

CoreWatch::Usage CoreWatch::Usage::ofThisThread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec),
          usage.ru_nvcsw, usage.ru_nivcsw};
}

CoreWatch::Finding CoreWatch::afterRound() {
  constexpr auto kPeriod = 9ms;  // a few time slices
  ++rounds_;
  const Clock::duration awake = Clock::now() - start_;
  if (awake < kPeriod) return Finding::kNone;
  const CoreWatch past = std::exchange(*this, {});
  const Usage &before = past.atStart_, &now = atStart_;
  if (4 * (now.time - before.time) >= 3 * awake || awake >= past.rounds_ * kPeriod) {
    return Finding::kUnhindered;
  }
  return now.sleeps == before.sleeps && now.preemptions > before.preemptions ? Finding::kCrowdedOut
                                                                             : Finding::kAbsent;
}

CoreWatch::Clock::duration Rests::after(bool wasHindered) {
  constexpr auto kShortest = 2ms, kLongest = 512ms;
  latest_ = wasHindered ? std::clamp<CoreWatch::Clock::duration>(2 * latest_, kShortest, kLongest)
                        : latest_ / 2;
  return wasHindered ? latest_ : 0ms;
}

}  // namespace math
