#include "trainer/job_config.h"

#include <glog/logging.h>
#include <google/protobuf/text_format.h>
#include <strings.h>

#include "gserver/data/python_process.h"
#include "math/error.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/config_text.h"
#include "trainer/stored_source.h"

namespace trainer {
namespace {

// With this status, evaluate_config has written a message in place of the config.
constexpr int kConfigMistakeStatus = 3;

std::string evaluatePython(const Options& options, bool useGpu, const std::string& facts,
                           const std::function<void()>& whileWaiting) {
  std::string arguments = fmt::format("{},use_gpu={:d}", options.flagArgs, useGpu);
  if (!options.configArgs.empty()) arguments += "," + options.configArgs;
  if (!facts.empty()) arguments += "," + facts;
  gserver::PythonProcess python(options.pythonBin, "paddle.trainer.evaluate_config",
                                {options.config, arguments, gserver::PythonProcess::kReplyPath});
  try {
    whileWaiting();
  } catch (...) {
    python.kill();  // or it would report the broken pipe, ahead of the real error
    throw;
  }
  std::string reply = python.receiveToEnd();
  const gserver::ProcessExit exit = python.wait();
  if (exit.status == 0) return reply;
  if (exit.status == kConfigMistakeStatus && !reply.empty()) {
    throw math::Error("{}", reply.erase(reply.find_last_not_of('\n') + 1));
  }
  throw math::Error("{} {} while it evaluated {}", options.pythonBin, exit.describe(),
                    options.config);
}

SourceFile copyOf(const Path& path) { return {path.filename(), readSmallFile(path)}; }

// "--config=FILE", naming the copy that a model's folder holds if it says which that is.
std::string configFlagFor(const Path& model, const Options& options) {
  const std::string flag = options.job == Job::kMerge ? "--config_file=" : "--config=";
  if (!is_directory(model) || !exists(model / kConfigPointerFile)) return flag + "FILE";
  const std::string pointer = readText(model / kConfigPointerFile);
  return flag + (model / pointer.substr(0, pointer.find_first_of("\r\n"))).string();
}

void sizeDataLayers(paddle::ModelConfig& model, const gserver::FeatureSet& features) {
  const std::vector<std::string> names = features.names();
  for (paddle::LayerConfig& layer : *model.mutable_layers()) {
    if (layer.type() != "data" || std::ranges::count(names, layer.name()) == 0) continue;
    const int64_t size = features.slotType(layer.name()).dim;
    if (layer.has_size() && std::cmp_not_equal(layer.size(), size)) {
      throw math::Error("data layer \"{}\" has size {}, but its feature has {}; leave the size out",
                        layer.name(), layer.size(), size);
    }
    layer.set_size(size);
  }
}

}  // namespace

bool isProtobufText(const Path& path) {
  return strcasecmp(path.extension().c_str(), ".pbtxt") == 0;
}

JobConfig readConfigFile(const Options& options, bool useGpu,
                         const std::function<void()>& whileWaiting) {
  JobConfig config;
  config.sources.push_back(copyOf(options.config));
  if (isProtobufText(options.config)) {
    LOG_IF(WARNING, !options.configArgs.empty())
        << "--config_args=" << options.configArgs << " is never read: " << options.config
        << " is protobuf text, which takes no arguments";
    config.proto = parseConfigText(readText(options.config), options.config);
    whileWaiting();
    return config;
  }
  config.arguments = options.configArgs;
  config.usesGpu = useGpu;
  config.proto = parseConfigText(evaluatePython(options, useGpu, "", whileWaiting), options.config);
  for (const std::string& imported : config.proto.config_files()) {
    config.sources.push_back(copyOf(imported));
  }
  return config;
}

JobConfig readStoredConfig(const Options& options, const StoredModel& model) {
  const std::string path = model.path().string();
  const std::string remedy = "pass " + configFlagFor(path, options);
  if (!model.hasConfig()) {
    throw math::Error("{} has no {} to take the config from, so {}{}", path,
                      is_directory(model.path()) ? kManifestFile : "network", remedy,
                      adviceForSaveDir(path));
  }
  JobConfig config;
  if (model.manifest() && model.manifest()->arguments.contains(kConfigArgsKey)) {
    config.arguments = model.manifest()->arguments.at(kConfigArgsKey);
  }
  if (!options.configArgs.empty() && options.configArgs != config.arguments) {
    throw math::Error("--config_args={} cannot change the config stored in {}; {}",
                      options.configArgs, path, remedy);
  }
  config.proto = withoutPaths(model.config());
  const char* risk = options.job == Job::kMerge ? nullptr : riskOfRunning(config.proto, path);
  if (risk != nullptr) {
    throw math::Error("the config stored in {} is not used, since {}; if you trust the model, {}",
                      path, risk, remedy);
  }
  LOG(INFO) << "Using the config stored in " << path;
  return config;
}

gserver::FeatureSet featuresOf(const StoredModel& model) {
  const std::string path = model.path().string();
  if (const auto bytes = model.features()) return gserver::FeatureSet::fromBytes(*bytes, path);
  throw math::Error("the config declares tables, but {} holds no vocabularies for them{}", path,
                    adviceForSaveDir(path));
}

void fitConfig(JobConfig& config, const gserver::FeatureSet& features, const Options& options) {
  if (!options.config.empty() && !isProtobufText(options.config)) {
    const auto declarations = [&] {
      return std::pair(config.proto.tables().SerializeAsString(), config.proto.has_selection());
    };
    const auto before = declarations();
    config.proto = parseConfigText(
        evaluatePython(options, config.usesGpu, features.configArgument(), [] {}), options.config);
    if (declarations() != before) {
      throw math::Error(
          "{} declared other data once its sizes were known; its tables, features and call of "
          "keep_best must not depend on them",
          options.config);
    }
  }
  sizeDataLayers(*config.proto.mutable_model_config(), features);
}

paddle::TrainerConfig withoutPaths(paddle::TrainerConfig config) {
  config.clear_config_file();
  config.clear_config_files();
  config.clear_save_dir();
  config.clear_init_model_path();
  config.clear_start_pass();
  return config;
}

std::string textToStore(paddle::TrainerConfig config, const paddle::ModelConfig& model) {
  *config.mutable_model_config() = model;
  std::string text;
  google::protobuf::TextFormat::PrintToString(withoutPaths(std::move(config)), &text);
  return text;
}

Locations::Locations(const Options& options, const paddle::TrainerConfig& config)
    : saveDir(options.saveDir.empty() ? config.save_dir() : options.saveDir),
      initModelPath(options.initModelPath.empty() ? config.init_model_path()
                                                  : options.initModelPath),
      startPass(options.startPass == 0 ? config.start_pass() : options.startPass) {
  if (saveDir.empty()) throw math::Error("the config's save_dir is empty; pass --save_dir");
  if (startPass < 0) {
    throw math::Error("the config's start_pass is {}, but must be at least 0", startPass);
  }
  // The original's log lines show it so.
  if (!saveDir.has_parent_path()) saveDir = "." / saveDir;
}

}  // namespace trainer
