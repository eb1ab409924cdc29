#include <glog/logging.h>

#include "math/error.h"
#include "trainer/checkpoint/merged_model.h"
#include "trainer/job_config.h"
#include "trainer/jobs.h"

namespace trainer {
namespace {

// Protobuf text may leave its parameters out, but a merged model is read by their list.
void listParameters(paddle::ModelConfig& config, const StoredModel& model, const Options& options) {
  auto& listed = *config.mutable_parameters();
  if (isProtobufText(options.config) && model.hasConfig()) {
    const paddle::TrainerConfig trained = model.config();
    for (const paddle::ParameterConfig& complete : trained.model_config().parameters()) {
      const auto own = std::ranges::find(listed, complete.name(), &paddle::ParameterConfig::name);
      if (own == listed.end()) {
        *listed.Add() = complete;
      } else if (!own->has_size()) {
        *own = complete;
      }
    }
  }
  if (listed.empty() || !std::ranges::all_of(listed, &paddle::ParameterConfig::has_size)) {
    throw math::Error(
        "the config does not list its parameters with their sizes, so {} cannot be "
        "merged with it",
        model.path().string());
  }
}

}  // namespace

void runMergeJob(const Options& options) {
  const StoredModel model = namedModel(options.modelDir, options);
  JobConfig config = options.config.empty() ? readStoredConfig(options, model)
                                            : readConfigFile(options, /*useGpu=*/false);
  if (config.proto.has_tables()) fitConfig(config, featuresOf(model), options);
  listParameters(*config.proto.mutable_model_config(), model, options);

  const Path file = options.modelFile;
  if (exists(file) && !is_regular_file(file)) {
    throw math::Error("--model_file={} exists, and is not a plain file", file.string());
  }
  makeWritableFolder(absolute(file).parent_path(), "--model_file");
  writeMergedModel(file, withoutPaths(config.proto), config.arguments, model, options.load);
  LOG(INFO) << "Merged " << model.path().string() << " into " << file.string();
}

}  // namespace trainer
