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

bool isProtobufText(const Path& path) {
  return strcasecmp(path.extension().c_str(), ".pbtxt") == 0;
}

std::string evaluatePython(const Options& options, bool useGpu,
                           const std::function<void()>& whileWaiting) {
  std::string arguments = fmt::format("{},use_gpu={:d}", options.flagArgs, useGpu);
  if (!options.configArgs.empty()) arguments += "," + options.configArgs;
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

void clearPaths(paddle::TrainerConfig& config) {
  config.clear_config_file();
  config.clear_config_files();
  config.clear_save_dir();
  config.clear_init_model_path();
  config.clear_start_pass();
}

// "--config=FILE", naming the copy that the folder holds if it says which that is.
std::string configFlagFor(const Path& folder) {
  if (!exists(folder / kConfigPointerFile)) return "--config=FILE";
  const std::string pointer = readText(folder / kConfigPointerFile);
  return "--config=" + (folder / pointer.substr(0, pointer.find_first_of("\r\n"))).string();
}

}  // namespace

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
  config.proto = parseConfigText(evaluatePython(options, useGpu, whileWaiting), options.config);
  for (const std::string& imported : config.proto.config_files()) {
    config.sources.push_back(copyOf(imported));
  }
  return config;
}

JobConfig readStoredConfig(const Options& options, const Path& folder) {
  requireModelFolder(folder);
  std::optional<Manifest> manifest = readManifest(folder);
  const std::string remedy = "pass " + configFlagFor(folder);
  if (!manifest) {
    throw math::Error("{} has no {} to take the config from, so {}{}", folder.string(),
                      kManifestFile, remedy, adviceForSaveDir(folder));
  }
  JobConfig config;
  config.arguments = manifest->arguments[kConfigArgsKey];
  if (!options.configArgs.empty() && options.configArgs != config.arguments) {
    throw math::Error("--config_args={} cannot change the config stored in {}; {}",
                      options.configArgs, folder.string(), remedy);
  }
  const std::string origin = (folder / kManifestFile).string();
  config.proto = parseConfigText(manifest->config, origin + " (config)");
  clearPaths(config.proto);
  for (const auto* source : {&config.proto.data_config(), &config.proto.test_data_config()}) {
    if (const char* risk = wayToRunCode(*source, folder)) {
      throw math::Error("the config stored in {} is not used, since {}; if you trust the model, {}",
                        folder.string(), risk, remedy);
    }
  }
  LOG(INFO) << "Using the config stored in " << origin;
  return config;
}

std::string textToStore(paddle::TrainerConfig config, const paddle::ModelConfig& model) {
  *config.mutable_model_config() = model;
  clearPaths(config);
  std::string text;
  google::protobuf::TextFormat::PrintToString(config, &text);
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
