#pragma once

#include <optional>
#include <string>

#include "gserver/gradient_machine.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/options.h"

namespace trainer {

// Gives every parameter its initial values.
void drawParameters(gserver::GradientMachine& machine);

// A model folder, ours or the original's, on its way into a machine.
class ModelLoader {
 public:
  ModelLoader(gserver::GradientMachine& machine, Path folder, LoadOptions options);

  void loadParameters();
  // Call after `loadParameters` and the machine's `startTraining`. If the folder holds no state
  // that suits the machine, it warns and leaves the state fresh.
  void restoreTrainingState(const std::string& learningMethod);

 private:
  void loadParameter(int index);
  void fillMissing(int index);
  void noteEdit(const std::string& finding);
  const char* obstacleToResuming(const std::string& learningMethod) const;

  gserver::GradientMachine& machine_;
  Path folder_;
  LoadOptions options_;
  std::optional<Manifest> manifest_;
  bool valuesAreAsSaved_ = true;
};

}  // namespace trainer
