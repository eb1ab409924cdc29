#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "math/cluster/communicator.h"
#include "trainer/coarse_clock.h"
#include "trainer/training/run_folder.h"
#include "trainer/training/stop_signals.h"

namespace trainer {

// Says after each batch whether a signal or the clock calls for a save. All ranks get one answer.
class RecoverySchedule {
 public:
  enum class Cue : uint8_t { kGoOn, kSave, kStop };

  // A period of 0 never saves.
  RecoverySchedule(double seconds, RunFolder& folder, math::Communicator& ranks)
      : period_(seconds * 1000), folder_(folder), ranks_(ranks) {}

  void noteSave() { savedAt_ = coarseMilliseconds(); }

  // Throws what a save in the background threw.
  Cue poll() {
    const Cue own = ownCue();
    return ranks_.size() == 1 ? own : std::ranges::max(ranks_.fromEach(own));
  }

 private:
  Cue ownCue() {
    if (stopWasAskedFor()) return Cue::kStop;
    const int64_t now = coarseMilliseconds();
    if (std::exchange(polledAt_, now) == now || ranks_.rank() != 0) return Cue::kGoOn;
    if (folder_.isSaving()) savedAt_ = now;  // so a slow disk is not kept busy for ever
    return period_ > 0 && static_cast<double>(now - savedAt_) >= period_ ? Cue::kSave : Cue::kGoOn;
  }

  const double period_;  // in milliseconds, like the times
  RunFolder& folder_;
  math::Communicator& ranks_;
  int64_t savedAt_ = coarseMilliseconds();
  int64_t polledAt_ = 0;
};

}  // namespace trainer
