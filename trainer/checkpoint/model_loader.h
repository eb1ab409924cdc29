#pragma once

#include <set>
#include <string>
#include <utility>

#include "trainer/checkpoint/parameter_file.h"

namespace trainer {

// Gives every parameter its initial values.
void drawParameters(gserver::GradientMachine& machine);

// A model, ours or the original's, on its way into a machine. The model must outlive it.
class ModelLoader {
 public:
  ModelLoader(gserver::GradientMachine& machine, const StoredModel& model, LoadOptions options)
      : machine_(machine), model_(model), options_(options) {}

  // Lets a parameter be larger than its file in the ways that the inputs have grown since the
  // model was saved. What it has gained is drawn.
  void allowGrowth();
  void loadParameters();
  // The same, for a machine that trains: tests see these values until it trains again.
  void loadForTests();
  // Call after `loadParameters` and the machine's `startTraining`. If the model holds no state
  // that suits the machine, it warns and leaves the state fresh.
  void restoreTrainingState(const std::string& learningMethod);
  // The same for --resume, which throws instead.
  void requireTrainingState(const std::string& learningMethod);
  // Follows that, in place of the machine's `startTrainPass`, for a save within a pass.
  void resumePass();

 private:
  void loadParameter(int index);
  bool hasGrown(const Shape& before, const Shape& after) const;
  void fillMissing(int index);
  const char* obstacleToResuming(const std::string& learningMethod) const;

  gserver::GradientMachine& machine_;
  const StoredModel& model_;
  LoadOptions options_;
  std::set<std::pair<int64_t, int64_t>> growths_;  // an input's size then, and now
  bool loadsShownValues_ = false;
  bool valuesAreAsSaved_ = true;
};

}  // namespace trainer
