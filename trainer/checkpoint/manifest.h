#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trainer/file.h"

namespace trainer {

using Shape = std::vector<int64_t>;

// A place in a run.
struct Moment {
  int pass = 0;
  int64_t batches = 0;  // trained in that pass

  auto operator<=>(const Moment&) const = default;
};

// What a job does between one batch and the next, in order, and then at the end of a pass.
enum class Duty { kValidate, kTest, kSave, kTrain, kValidatePass, kTestPass, kNextPass };
inline bool isWithinPass(Duty next) { return next <= Duty::kTrain; }

inline constexpr int64_t kAllRecords = INT64_MAX;

// What a pass folder records about itself. Users keep these for ever: see docs/checkpoints.md
// for what may change without a new format version.
struct Manifest {
  struct Parameter {
    Shape shape;
    std::string checksum;
  };
  struct Array {
    std::string parameter;
    std::string role;
    int64_t size = 0;
    bool operator==(const Array&) const = default;
  };
  struct TrainingState {
    std::string learningMethod;
    std::map<std::string, int64_t> counters;
    std::vector<Array> arrays;  // in the order of the state file
    std::string checksum;
  };
  // How far the choice of the best model has come.
  struct Selection {
    int64_t validationsSinceBest = 0;
    int64_t batchesInPass = 0;  // in a whole one; 0 until that is known
    bool isValidated = false;   // at the moment of the save
    bool givesUp = false;
  };
  struct Score {
    Moment moment;
    double figure;
    double cost;  // settles ties, and stands in for a figure that is not a number
  };
  struct DataFile {
    std::string name;
    int64_t bytes = 0;
    std::string checksum = {};  // of a sample of them
  };
  using Capacities = std::map<std::string, std::vector<int64_t>>;
  // Where the job stood. The defaults suit the passes of releases that did not record it.
  struct Run {
    Duty next = Duty::kNextPass;
    int64_t recordsAtStep = kAllRecords;  // lines in the metrics
    std::optional<int> passToDelete;      // once another is whole, under --save_only_one
    Capacities capacities;                // of tests and validations
    std::map<std::string, int64_t> resultBytes = {};  // by result_file
  };

  int pass = 0;
  int64_t batches = 0;  // trained in that pass
  std::map<std::string, std::string> arguments;
  std::map<std::string, Parameter> parameters;
  std::optional<TrainingState> state;
  std::optional<std::string> passStateChecksum;
  std::optional<Run> run;
  std::optional<std::vector<DataFile>> data;
  std::optional<Selection> selection;
  std::optional<Score> bestScore;
  std::optional<std::string> bestBy;  // in the best model of a run: the metric
  std::optional<std::string> featuresChecksum;
  std::string config;  // protobuf text
};

// Whether the text reads back from a manifest unchanged, as UTF-8 does.
bool fitsManifest(const std::string& text);

std::string manifestText(const Manifest& manifest);

// If the text is damaged, the Error names `origin` and ends with `remedy`.
Manifest parseManifest(const std::string& text, const std::string& origin, std::string_view remedy);

// Empty if the folder has none, as the original's folders do not.
std::optional<Manifest> readManifest(const Path& folder);

// Whether keep_best saved it. Users also give the name `best` to a pass that they chose themselves.
bool wasKeptAsBest(const Path& folder);

}  // namespace trainer
