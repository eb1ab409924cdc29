#pragma once

#include <map>
#include <optional>
#include <string>

#include "proto/TrainerConfig.pb.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/options.h"

// A config and its parameters in one file. See docs/checkpoints.md.
namespace trainer {

class StoredModel;

// An open merged model, and where its parts are.
struct MergedModel {
  File file;
  paddle::TrainerConfig config = {};  // of an archive, only the list of parameters
  std::map<std::string, int64_t> starts = {};
  std::optional<Manifest> manifest = {};
  int64_t featuresStart = 0;  // they run to the end
};

// Also takes a parameter archive of paddle.v2.
MergedModel readMergedModel(const Path& path, const std::string& pythonBin);

// `config` must list its parameters with their sizes. The file gets its name only once it is whole.
void writeMergedModel(const Path& path, const paddle::TrainerConfig& config,
                      const std::string& configArguments, const StoredModel& model,
                      const LoadOptions& options);

}  // namespace trainer
