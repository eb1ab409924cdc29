#include "math/thread_pool.h"

#include <hwy/cache_control.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "math/cgroup.h"

namespace math {
namespace {

// A helper spins through the gaps within a step, and sleeps through anything longer.
constexpr auto kSpinTime = std::chrono::microseconds(500);
constexpr int kSpinsBetweenYields = 512;

void relax(int spins) {
  if (spins % kSpinsBetweenYields == 0) {
    std::this_thread::yield();
  } else {
    hwy::Pause();
  }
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
  trampoline_ = trampoline;
  work_ = work;
  const uint32_t round = ++round_;
  round_.notify_all();
  takeShares(0, round);
  std::exception_ptr firstFailure;
  for (auto& share : state_) {
    for (int spins = 1; share.doneIn.load(std::memory_order_acquire) != round; ++spins) {
      relax(spins);
    }
    if (!share.failure) continue;
    auto failure = std::exchange(share.failure, nullptr);
    if (!firstFailure) firstFailure = failure;
  }
  if (firstFailure) std::rethrow_exception(firstFailure);
}

void ThreadPool::takeShares(int thread, uint32_t round) {
  for (int i = 0; i < shares_; ++i) {
    const int index = (thread + i) % shares_;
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
    share.doneIn.store(round, std::memory_order_release);
  }
}

void ThreadPool::serve(int thread) {
  for (uint32_t seen = 0;;) {
    const auto idleSince = std::chrono::steady_clock::now();
    for (int spins = 1; round_.load(std::memory_order_acquire) == seen; ++spins) {
      relax(spins);
      if (spins % kSpinsBetweenYields == 0 &&
          std::chrono::steady_clock::now() - idleSince > kSpinTime) {
        round_.wait(seen);
      }
    }
    seen = round_.load(std::memory_order_acquire);
    if (stopping_) return;
    takeShares(thread, seen);
  }
}

}  // namespace math
