#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gserver/features/feature_set.h"
#include "gserver/gradient_machine.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/checkpoint/parameter_file.h"
#include "trainer/job_config.h"

namespace trainer {

struct TrainingPoint {
  Moment moment;
  int64_t step = 0;
  // If the machine has not settled, the parameter files get the values as training holds them.
  bool isSettled = true;
  std::optional<Manifest::Run> run = {};  // with it goes all that resuming needs
  std::optional<Manifest::Selection> selection = {};
  std::optional<Manifest::Score> bestScore = {};
  std::optional<std::string> bestBy = {};
};

// What one save writes. Its arrays are the machine's own, unless a snapshot has replaced them.
struct Checkpoint {
  // A parameter's, with its one array, or the training state's.
  struct ArraysOfFile {
    std::string name;
    std::vector<gserver::StoredArray> arrays;
    gserver::SparsePattern* pattern = nullptr;
  };

  Manifest manifest;                // without the checksums
  std::vector<ArraysOfFile> files;  // in the order in which they are written
  std::optional<std::string> passState;

  // Those of all files, in turn.
  std::vector<gserver::StoredArray*> arrays();
  // What the other ranks do while the first one reads those.
  void serveShards();
};

// Writes the files of a pass folder, but for `done`.
class CheckpointWriter {
 public:
  // `common` is what all its manifests share, and `features` may be null. Throws if a parameter's
  // name cannot be the name of a file in that folder.
  CheckpointWriter(gserver::GradientMachine& machine, const JobConfig& config,
                   const gserver::FeatureSet* features, Manifest common);

  Checkpoint capture(const TrainingPoint& point) const;
  // For one thread at a time, which need not be the one that trains. Throws rather than write a
  // value that is not finite.
  void write(const Path& folder, const Checkpoint& checkpoint);

 private:
  std::string writeFeatures(const Path& path);

  gserver::GradientMachine& machine_;
  const gserver::FeatureSet* features_;
  std::optional<File> featuresFile_;  // the latest that was written
  std::string featuresChecksum_;
  std::string learningMethod_;
  Manifest common_;
  std::map<std::string, std::string> copies_;  // config files and path.txt, by name
};

}  // namespace trainer
