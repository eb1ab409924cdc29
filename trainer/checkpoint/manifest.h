#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trainer/file.h"

namespace trainer {

using Shape = std::vector<int64_t>;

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
  };

  int pass = 0;
  int64_t batches = 0;  // trained in that pass
  std::map<std::string, std::string> arguments;
  std::map<std::string, Parameter> parameters;
  std::optional<TrainingState> state;
  std::optional<Selection> selection;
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

}  // namespace trainer
