#include "math/thread_choice.h"

#include <algorithm>
#include <utility>

namespace math {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestRepeatAlone = 1ms;
// Their median counts, so the first few may be spent in warming caches and waking threads.
constexpr size_t kRepeatsInTrial = 11;
// Pauses grow while the choice stands, until trials take about 1% of the time.
constexpr int64_t kShortestPause = 64;
constexpr int64_t kLongestPause = 1024;
// Threads may have lost only because another process was busy for a moment.
constexpr auto kLongestPauseAlone = 25ms;

thread_local bool staysAlone = false;

}  // namespace

ThreadChoice::Scope::Scope(ThreadChoice& choice) : choice_(choice) {
  staysAlone = choice.isAlone();
}

ThreadChoice::Scope::~Scope() {
  staysAlone = false;
  choice_.addTime(Clock::now() - start_);
}

bool ThreadChoice::Scope::keepsThisThreadAlone() { return staysAlone; }

void ThreadChoice::finishRepeat() {
  const Clock::duration time = std::exchange(spent_, {});
  if (time == 0ms) return;
  if (time > kLongestRepeatAlone) {
    if (isTrying_) return endTrial(time);
    if (prefersAlone_) pauseLeft_ = 0;
    prefersAlone_ = false;
    times_.clear();
    return;
  }
  if (pauseLeft_-- > 0) return;
  times_.push_back(time);
  if (times_.size() < kRepeatsInTrial) return;
  std::ranges::sort(times_);
  const Clock::duration median = times_[kRepeatsInTrial / 2];
  if (isTrying_) return endTrial(median);
  usual_ = median;
  isTrying_ = true;
  times_.clear();
}

void ThreadChoice::endTrial(Clock::duration tried) {
  constexpr int64_t kMostCountedLoss = 64;
  constexpr double kHandicapAlone = 1.05;
  const bool switches =
      prefersAlone_ ? tried < usual_ * kHandicapAlone : tried * kHandicapAlone < usual_;
  prefersAlone_ = prefersAlone_ != switches;
  pause_ = std::clamp(switches ? 0 : 2 * pause_, kShortestPause, kLongestPause);
  pauseLeft_ = pause_ * std::clamp<int64_t>(tried / usual_, 1, kMostCountedLoss);
  if (prefersAlone_) pauseLeft_ = std::min<int64_t>(pauseLeft_, kLongestPauseAlone / usual_);
  isTrying_ = false;
  times_.clear();
}

}  // namespace math
