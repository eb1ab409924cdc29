#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace math {

// Finds out by trial whether short, repeated work is faster on the calling thread alone. That turns
// on how far apart the cores are, which nothing tells beforehand. A pool's shares stay the same
// either way, and so do the results.
class ThreadChoice {
 public:
  using Clock = std::chrono::steady_clock;

  // Meanwhile the choice holds for every pool that this thread uses, and the time counts.
  class Scope {
   public:
    explicit Scope(ThreadChoice& choice);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    static bool keepsThisThreadAlone();

   private:
    ThreadChoice& choice_;
    Clock::time_point start_ = Clock::now();
  };

  bool isAlone() const { return prefersAlone_ != isTrying_; }
  void addTime(Clock::duration time) { spent_ += time; }
  // Ends one repetition of the work.
  void finishRepeat();

 private:
  void endTrial(Clock::duration tried);

  bool prefersAlone_ = false;
  bool isTrying_ = false;  // the other way
  Clock::duration spent_{};
  Clock::duration usual_{};  // for a repeat in the preferred way
  std::vector<Clock::duration> times_;
  int64_t pause_ = 0;  // in repeats, between trials
  int64_t pauseLeft_ = 0;
};

}  // namespace math
