#pragma once

#include <chrono>
#include <cstdint>

namespace math {

// Tells a thread of a pool when it shares its core. It is then descheduled in the middle of a round
// now and again, and all others wait out a time slice, which costs more than a helper contributes.
class CoreWatch {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Finding : uint8_t {
    kNone,        // it is too early to say
    kUnhindered,  // or its rounds are so long that even part of a core helps
    kAbsent,      // it lost its core for a while, or waited for something else
    kCrowdedOut,  // it lost its core, and never gave it up
  };

  // The time does not count as lost.
  void countSleep(Clock::duration time) { start_ += time; }
  Finding afterRound();

 private:
  struct Usage {
    static Usage ofThisThread();

    Clock::duration time;
    int64_t sleeps, preemptions;
  };

  Clock::time_point start_ = Clock::now();
  Usage atStart_ = Usage::ofThisThread();
  int64_t rounds_ = 0;
};

// How long a helper stays away. Each return to a shared core costs a few time slices, so rests grow
// until that is about 1% of the time, and one lucky period does not undo them.
class Rests {
 public:
  CoreWatch::Clock::duration after(bool wasHindered);

 private:
  CoreWatch::Clock::duration latest_{};
};

}  // namespace math
