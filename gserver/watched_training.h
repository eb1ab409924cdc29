#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gserver/predicted_output.h"
#include "gserver/routines.h"

namespace gserver {

// Training for a caller that hands over one batch at a time and may look into each step. A step
// that nobody looks into is the usual program. For one that is to pause before its update, the
// same operations are compiled again, as two.
class WatchedTraining final : public Routine {
 public:
  WatchedTraining(Training& training, Network& network, Optimizer& optimizer, math::Device& device)
      : training_(training), network_(network), optimizer_(optimizer), device_(device) {}

  // The next batch stops before its update, until `resume`.
  void pauseNext() { pausesNext_ = true; }
  bool isPaused() const { return isPaused_; }
  void resume();

  // Of the latest batch, which must have been consumed.
  double cost() const;
  Summary summary() const;
  OutputRows output(const std::string& layer, PredictedOutput::Storage& storage) const;
  // While paused: the summed gradient, before it is clipped. Zeros for a static parameter.
  void readGradient(const std::string& parameter, std::span<float> gradient) const;

  const Schema& schema() const override { return training_.schema(); }
  void plan(BatchPlan& plan) const override { training_.plan(plan); }
  std::vector<math::Wave> record(Layout& layout, const ResultRing& results) override;
  std::unique_ptr<math::Program> compile(math::Device& device, std::vector<math::Wave> waves,
                                         math::Feed feed) override;
  Clock clock(BatchPlan& plan, int64_t batchesBefore, int64_t weightBefore) const override;
  void consume(const BatchResults& results) override;

 private:
  class PausingProgram;
  struct Gradient {
    const Parameter* parameter;
    TouchedRows touched;
  };

  std::unique_ptr<math::Program> compilePart(std::span<const math::Recorded> operations) const;
  OutputRows rowsOf(const Signal* signal, PredictedOutput::Storage& storage) const;
  void runAndPause();
  const BatchResults& results() const;

  Training& training_;
  Network& network_;
  Optimizer& optimizer_;
  math::Device& device_;

  // Of the recording.
  std::vector<math::Recorded> operations_;
  size_t firstOfUpdate_ = 0;
  math::Feed feed_;
  std::unique_ptr<math::Program> untilUpdate_, update_;
  std::map<const Signal*, View> places_;
  std::map<std::string, Gradient> gradients_;

  // Of the latest batch.
  mutable const BatchPlan* plan_ = nullptr;
  const BatchResults* results_ = nullptr;
  math::Staging* staging_ = nullptr;
  bool pausesNext_ = false;
  bool isPaused_ = false;
};

}  // namespace gserver
