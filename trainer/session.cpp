#include "trainer/session.h"

#include "math/error.h"

namespace trainer {

Session::Session(const Options& options, const std::function<Path(const Locations&)>& findModel)
    : options_(options) {
  if (options.config.empty()) {
    config_ = readStoredConfig(options, findModel(locations()));
    openDevice();
  } else if (options.device.gpu && !options.device.gpu->required) {
    // The config can read use_gpu, which only trying will tell.
    openDevice();
    config_ = readConfigFile(options, !processors_->device->traits().isHost, [] {});
  } else {
    config_ = readConfigFile(options, options.device.gpu.has_value(), [this] { openDevice(); });
  }
}

void Session::openDevice() { processors_.emplace(options_.device); }

gserver::GradientMachine& Session::start(gserver::PredictionSink predictions) {
  const paddle::TrainerConfig& config = config_.proto;
  const bool testOnly = options_.job == Job::kTest;
  if (!(testOnly ? config.has_test_data_config() : config.has_data_config())) {
    throw math::Error(
        "the config names no {} data; give define_py_data_sources2 a {}, or in protobuf text add a "
        "{}",
        testOnly ? "test" : "training", testOnly ? "test_list" : "train_list",
        testOnly ? "test_data_config" : "data_config");
  }
  if (!testOnly && !config.opt_config().has_learning_rate()) {
    throw math::Error("the config sets no learning rate; add opt_config {{ learning_rate: ... }}");
  }
  data_ = gserver::openProviders(config, {.pythonBin = options_.pythonBin, .testOnly = testOnly});
  machine_ = std::make_unique<gserver::GradientMachine>(
      config, *processors_->device, *processors_->pool, data_.train.get(), data_.test.get(),
      gserver::MachineOptions{.seed = options_.seed,
                              .predictions = std::move(predictions),
                              .prefersSparseLibrary = options_.useCusparse});
  return *machine_;
}

gserver::Summary runTest(gserver::GradientMachine& machine,
                         const std::function<void(int64_t)>& afterBatch) {
  machine.test().start();
  int64_t batches = 0;
  while (machine.test().runBatch()) {
    ++batches;
    if (afterBatch) afterBatch(batches);
  }
  if (batches == 0) {
    throw math::Error("the test set is empty: its provider gave no samples; check the test list");
  }
  return machine.test().progress();
}

}  // namespace trainer
