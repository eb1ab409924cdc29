#include "math/thread_pool.h"

#include <hwy/cache_control.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <utility>

#include "math/cgroup.h"
#include "math/thread_choice.h"

namespace math {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A thread spins through the gaps within a step, and sleeps through anything longer.
constexpr auto kSpinTime = 400us;
// A rest is a number of these, so that it does not hold up the end of the pool.
constexpr auto kNap = 2ms;

// False if it gave up. Only a thread that nobody waits for should yield: it may lose a time slice.
template <class Condition>
bool spinUntil(const Condition& isMet, bool yields) {
  constexpr int kSpinsBetweenLooks = 512;
  Clock::time_point deadline;
  for (int spins = 1; !isMet(); ++spins) {
    hwy::Pause();
    if (spins % kSpinsBetweenLooks != 0) continue;
    if (spins == kSpinsBetweenLooks) deadline = Clock::now() + kSpinTime;
    if (Clock::now() > deadline) return false;
    if (yields) std::this_thread::yield();
  }
  return true;
}

// Tells a helper when it shares its core. It would then be descheduled in the middle of a share
// now and again, and all others would wait out a time slice, which costs more than it contributes.
class CoreWatch {
 public:
  void countSleep(Clock::duration time) { start_ += time; }

  // How long to stay away after this round, usually not at all.
  Clock::duration restAfterRound() {
    ++rounds_;
    const Clock::duration awake = Clock::now() - start_;
    if (awake < kPeriod) return {};
    const bool isShared = 4 * (cpuTime() - cpuAtStart_) < 3 * awake;
    // In long rounds even part of a core helps.
    const bool hinders = isShared && awake < rounds_ * kPeriod;
    rest_ = hinders ? std::clamp<Clock::duration>(2 * rest_, kNap, kLongestRest) : 0ms;
    start_ = Clock::now() + rest_;
    cpuAtStart_ = cpuTime();
    rounds_ = 0;
    return rest_;
  }

 private:
  static constexpr auto kPeriod = 9ms;  // a few time slices
  static constexpr auto kLongestRest = 64ms;

  static Clock::duration cpuTime() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  Clock::time_point start_ = Clock::now();
  Clock::duration cpuAtStart_ = cpuTime();
  Clock::duration rest_{};
  int64_t rounds_ = 0;
};

}  // namespace

int allowedCores() {
  cpu_set_t mask;
  const int inMask = sched_getaffinity(0, sizeof mask, &mask) == 0
                         ? CPU_COUNT(&mask)
                         : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(inMask, cgroupCoreLimit().value_or(inMask)));
}

ThreadPool::ThreadPool(int shares) : shares_(shares), state_(shares) {
  const int threads = std::min(shares, allowedCores());
  for (int thread = 1; thread < threads; ++thread) {
    helpers_.emplace_back([this, thread] { serve(thread); });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
  for (auto& helper : helpers_) helper.join();
}

void ThreadPool::dispatch(Trampoline trampoline, const void* work) {
  if (helpers_.empty() || ThreadChoice::Scope::keepsThisThreadAlone()) {
    for (int share = 0; share < shares_; ++share) trampoline(work, share);
    return;
  }
  trampoline_ = trampoline;
  work_ = work;
  const uint32_t round = ++round_;
  round_.notify_all();
  takeShares(0, round);
  std::exception_ptr firstFailure;
  for (auto& share : state_) {
    const auto isDone = [&] { return share.doneIn.load(std::memory_order_acquire) == round; };
    if (!spinUntil(isDone, /*yields=*/false)) share.doneIn.wait(round - 1);
    if (!share.failure) continue;
    auto failure = std::exchange(share.failure, nullptr);
    if (!firstFailure) firstFailure = failure;
  }
  if (firstFailure) std::rethrow_exception(firstFailure);
}

void ThreadPool::takeShares(int thread, uint32_t round) {
  const auto first = static_cast<int>(int64_t{thread} * shares_ / (std::ssize(helpers_) + 1));
  for (int i = 0; i < shares_; ++i) {
    const int index = (first + i) % shares_;
    Share& share = state_[index];
    // Every round claims every share, so a thread that is late for its round claims nothing.
    uint32_t previous = round - 1;
    if (share.claimedIn.load(std::memory_order_relaxed) != previous ||
        !share.claimedIn.compare_exchange_strong(previous, round)) {
      continue;
    }
    try {
      trampoline_(work_, index);
    } catch (...) {
      share.failure = std::current_exception();
    }
    share.doneIn = round;
    share.doneIn.notify_one();
  }
}

void ThreadPool::serve(int thread) {
  CoreWatch watch;
  for (uint32_t seen = 0;;) {
    const auto hasWork = [&] { return round_.load(std::memory_order_acquire) != seen; };
    if (!spinUntil(hasWork, /*yields=*/true)) {
      const auto asleepSince = Clock::now();
      round_.wait(seen);
      watch.countSleep(Clock::now() - asleepSince);
    }
    seen = round_.load(std::memory_order_acquire);
    if (stopping_) return;
    takeShares(thread, seen);
    for (auto rest = watch.restAfterRound(); rest > 0ms && !stopping_; rest -= kNap) {
      std::this_thread::sleep_for(kNap);
    }
  }
}

}  // namespace math
