#include "math/thread_pool.h"

#include <hwy/cache_control.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "math/cgroup.h"
#include "math/core_watch.h"
#include "math/thread_choice.h"

namespace math {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A thread spins through the gaps within a step, and sleeps through anything longer.
constexpr auto kSpinTime = 400us;
// A rest is cut into these, so that it does not hold up the end of the pool.
constexpr Clock::duration kLongestNap = 8ms;

// A thread that calls a pool shares its core. If one helper rests, the system can move it or its
// rival to that helper's.
std::atomic<bool> callerNeedsCore = false;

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
    try {
      helpers_.emplace_back([this, thread] { serve(thread); });
    } catch (const std::system_error&) {
      break;  // the system allows no more, and fewer threads give the same results
    }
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
  thread_local CoreWatch watch;
  if (watch.afterRound() == CoreWatch::Finding::kCrowdedOut) callerNeedsCore = true;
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
  Rests rests;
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
    const CoreWatch::Finding finding = watch.afterRound();
    const bool givesWay = thread == 1 && callerNeedsCore;
    if (finding == CoreWatch::Finding::kNone && !givesWay) continue;
    Clock::duration rest = rests.after(givesWay || finding != CoreWatch::Finding::kUnhindered);
    if (rest == 0ms) continue;
    for (; rest > 0ms && !stopping_; rest -= kLongestNap) {
      std::this_thread::sleep_for(std::min(rest, kLongestNap));
    }
    if (thread == 1) callerNeedsCore = false;
    watch = {};
  }
}

}  // namespace math
