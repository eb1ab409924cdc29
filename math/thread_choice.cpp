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
// Threads may have lost only because another process was busy for a moment. This pause is a
// time, since waking them for a trial costs the same however short a repeat is.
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
  // A median leaves out waking a helper and waiting for it, so threads must be clearly faster.
  constexpr double kLeastGain = 1.03;
  const bool switches = tried * (prefersAlone_ ? kLeastGain : 1) < usual_;
  prefersAlone_ = prefersAlone_ != switches;
  const int64_t longest = prefersAlone_ ? kLongestPauseAlone / usual_ : kLongestPause;
  pause_ = std::min(switches ? kShortestPause : std::max(kShortestPause, 2 * pause_), longest);
  pauseLeft_ = pause_ * std::clamp<int64_t>(tried / usual_, 1, kMostCountedLoss);
  if (prefersAlone_) pauseLeft_ = std::min(pauseLeft_, longest);
  isTrying_ = false;
  times_.clear();
}

}  // namespace math
