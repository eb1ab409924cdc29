#pragma once

#include <map>
#include <vector>

#include "gserver/layers/recurrent/hoisting.h"
#include "gserver/step.h"
#include "math/loop.h"

namespace gserver {

// What the layers in a loop record on. They see one time step as an ordinary batch, on memory that
// all steps share. An array that is also needed outside its own loop, by the backward pass or by
// hoisted operations, is copied to or from one that holds the rows of all steps.
// It must live until the outer step is finished.
class LoopStep final : public Step {
 public:
  LoopStep(Step& outer, LoopId loop, bool isTraining);

  View clock() const override { return clock_ ? clock_ : Step::clock(); }
  // For a loop that repeats a feed, and so must advance a clock of its own.
  void useClock(const View& clock) { clock_ = clock; }
  bool postpone(const View& rows, const OverAllSteps& record) override;

  // Turns what has been recorded since the last call into a loop of the outer step. The first pass
  // goes through the steps in order, and the second backwards. See math::Loop for the rest.
  void finishPass(const std::string& origin, int64_t leastSteps = 0, const View& goesOn = {});

 private:
  // Passes have three parts each, one for each Place. They are numbered in running order.
  struct Usage {
    Layout::Array array;
    View allSteps = {};
    int firstWrite = INT32_MAX;
    int lastUse = -1;
    int uses = 0;  // a bit for each part
    int writes = 0;
    bool isMultipliedWhole = false;  // so a GPU needs zeros in the padding of `allSteps`
  };
  struct Pass {
    math::Recorder recorder;
    std::string origin;
    math::Loop loop;
    std::vector<math::Recorded> operations = {};
    std::vector<Place> places = {};
  };

  static int partOf(size_t pass, Place place);
  Usage* usageOf(const View& view);
  const View& allStepsOf(Usage& usage);
  // The same columns for all steps. A view of anything but the body's arrays stays as it is.
  View overAllSteps(const View& view);

  void analyse();
  void emitHoisted(const Pass& pass, Place place, math::Recorder& outer);
  void emitLoop(size_t pass, math::Recorder& outer);

  Step& outer_;
  LoopId loop_;
  View clock_;
  std::vector<std::pair<View, OverAllSteps>> postponed_;
  std::vector<Pass> passes_;
  std::map<std::pair<bool, int64_t>, Usage> usages_;  // by whether it is fed, and its offset
};

}  // namespace gserver
