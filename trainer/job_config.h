#pragma once

#include <functional>
#include <string>
#include <vector>

#include "proto/TrainerConfig.pb.h"
#include "trainer/file.h"
#include "trainer/options.h"

namespace trainer {

// Where a manifest's arguments hold --config_args.
inline constexpr const char* kConfigArgsKey = "config_args";

struct SourceFile {
  std::string name;  // without its folder
  std::string contents;
};

struct JobConfig {
  paddle::TrainerConfig proto;
  std::string arguments;  // the --config_args that it was evaluated with
  // The config and what it imports, as they were at the start. Empty for a stored config.
  std::vector<SourceFile> sources;
};

// Reads --config. `whileWaiting` is called once, while Python works if the config is Python.
JobConfig readConfigFile(const Options& options, bool useGpu,
                         const std::function<void()>& whileWaiting);

// Takes the config from a model folder's manifest. Nothing in that folder is ever executed.
JobConfig readStoredConfig(const Options& options, const Path& folder);

// The config as a manifest stores it: with the completed model, and without this job's paths.
std::string textToStore(paddle::TrainerConfig config, const paddle::ModelConfig& model);

// Where a job loads from and saves to: what the flags say, or else the config.
struct Locations {
  Locations(const Options& options, const paddle::TrainerConfig& config);

  Path saveDir;
  Path initModelPath;
  int startPass;
};

}  // namespace trainer
