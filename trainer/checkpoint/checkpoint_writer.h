#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "gserver/features/feature_set.h"
#include "gserver/gradient_machine.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/job_config.h"

namespace trainer {

struct TrainingPoint {
  int pass = 0;
  int64_t batches = 0;
  bool endsPass = false;  // only then can training resume, so only then is its state saved
  std::optional<Manifest::Selection> selection = {};
  std::optional<std::string> bestBy = {};
};

// Writes the files of a pass folder, but for `done`.
class CheckpointWriter {
 public:
  // Throws if a parameter's name cannot be the name of a file in that folder. `features`
  // may be null.
  CheckpointWriter(gserver::GradientMachine& machine, const JobConfig& config,
                   const gserver::FeatureSet* features,
                   std::map<std::string, std::string> arguments);

  // The machine must have settled. Throws rather than write a value that is not finite.
  void write(const Path& folder, const TrainingPoint& point);

 private:
  Manifest::Parameter writeParameter(const Path& folder, int index,
                                     const TrainingPoint& point) const;
  void writeFeatures(const Path& path);
  Manifest::TrainingState writeState(const Path& folder) const;

  gserver::GradientMachine& machine_;
  const gserver::FeatureSet* features_;
  std::optional<File> featuresFile_;  // the latest that was written
  std::string learningMethod_;
  Manifest common_;                            // the part that every save shares
  std::map<std::string, std::string> copies_;  // config files and path.txt, by name
};

}  // namespace trainer
