#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gserver/features/feature_set.h"
#include "proto/TrainerConfig.pb.h"
#include "trainer/checkpoint/stored_model.h"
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
  bool usesGpu = false;   // as it was told
  // The config and what it imports, as they were at the start. Empty for a stored config.
  std::vector<SourceFile> sources;
};

bool isProtobufText(const Path& path);

// Reads --config. `whileWaiting` is called once, while Python works if the config is Python.
JobConfig readConfigFile(
    const Options& options, bool useGpu, const std::function<void()>& whileWaiting = [] {});

// Takes the config that a model holds. Nothing that came with the model is ever executed.
JobConfig readStoredConfig(const Options& options, const StoredModel& model);

// For a config that declares tables. Throws if the model was trained without them.
gserver::FeatureSet featuresOf(const StoredModel& model);
// Gives such a config the sizes that follow from the data. Python is evaluated again.
void fitConfig(JobConfig& config, const gserver::FeatureSet& features, const Options& options);

// Without the paths of the job that it was read for.
paddle::TrainerConfig withoutPaths(paddle::TrainerConfig config);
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
