#include "trainer/session.h"

#include <glog/logging.h>

#include "gserver/data/silent_children.h"
#include "math/cluster/agreement.h"
#include "math/error.h"
#include "trainer/file.h"
#include "trainer/machine_options.h"
#include "trainer/serving/ranking_figures.h"

namespace trainer {

using gserver::DataPart;

namespace {

// A provider's interpreter takes as long to start as the config's, so the two start together if the
// config seems to have one. A wrong guess costs only time.
std::shared_ptr<gserver::ProviderChannel> channelIfLikelyUsed(const Options& options) {
  const bool isLikely =
      !options.config.empty() && !isProtobufText(options.config) && options.ranks->size() == 1 &&
      readSmallFile(options.config).find("define_py_data_sources2") != std::string::npos;
  return isLikely ? std::make_shared<gserver::ProviderChannel>(options.pythonBin) : nullptr;
}

}  // namespace

Session::Session(const Options& options, const std::function<Path(const Locations&)>& findModel)
    : options_(options), earlyChannel_(channelIfLikelyUsed(options)) {
  const gserver::SilentChildren silence(ranks().rank() > 0);  // all would print the same
  const auto openDevice = [this] { processors_.emplace(options_.device); };
  if (options.config.empty()) {
    config_ = readStoredConfig(options, namedModel(findModel(locations()), options));
    openDevice();
  } else if (options.device.gpu && !options.device.gpu->required) {
    // The config can read use_gpu, which only trying will tell.
    openDevice();
    config_ = readConfigFile(options, !processors_->device->traits().isHost);
  } else {
    config_ = readConfigFile(options, options.device.gpu.has_value(), openDevice);
  }
  requireSame(processors_->device->traits().isHost ? "CPU" : "GPU", "kind of device",
              "pass --use_gpu=true or --use_gpu=false");
  requireSameConfig();
}

void Session::requireSame(std::string_view bytes, const char* what, const char* remedy) const {
  if (const auto rank = math::firstToDiffer(ranks(), bytes)) {
    throw math::Error("rank {} has another {} than rank 0; {}", *rank, what, remedy);
  }
}

void Session::requireSameConfig() const {
  if (ranks().size() == 1) return;
  requireSame(config_.proto.SerializePartialAsString(), "config",
              "it must give the same network and settings on every machine");
}

void Session::requireData() const {
  const paddle::TrainerConfig& config = config_.proto;
  const char* part = testsOnly() ? "test" : "training";
  if (config.has_tables()) {
    if (config.has_data_config() || config.has_test_data_config() ||
        config.has_validation_data_config()) {
      throw math::Error("the config declares both tables and a data provider; keep one of them");
    }
    if ((testsOnly() ? config.tables().test_files() : config.tables().train_files()).empty()) {
      throw math::Error("the config names no {} files", part);
    }
  } else if (!(testsOnly() ? config.has_test_data_config() : config.has_data_config())) {
    throw math::Error(
        "the config names no {} data; give define_py_data_sources2 a {}, or in protobuf text add a "
        "{}",
        part, testsOnly() ? "test_list" : "train_list",
        testsOnly() ? "test_data_config" : "data_config");
  } else if (!config.serving().ranking_depths().empty()) {
    throw math::Error("ranking_depths needs the users and items of define_table_data");
  }
  if (!testsOnly() && !config.opt_config().has_learning_rate()) {
    throw math::Error("the config sets no learning rate; add opt_config {{ learning_rate: ... }}");
  }
}

// The held-out rows do not follow --seed: a model of the same files has then not trained on them.
void Session::openData(const StoredModel* model, bool mayGrow) {
  requireData();
  if (config_.proto.has_tables()) {
    openTables(model, mayGrow);
  } else {
    data_ = gserver::openProviders(config_.proto, {.pythonBin = options_.pythonBin,
                                                   .testOnly = testsOnly(),
                                                   .ranks = &ranks(),
                                                   .dividesFiles = options_.device.gpus == 1,
                                                   .channel = earlyChannel_});
  }
  earlyChannel_.reset();
  applyBeamSize(*config_.proto.mutable_model_config(), options_.beamSize);
  if (config_.proto.has_selection() || !data_.validation) return;
  throw math::Error("the config names validation data, which only keep_best() uses; call it");
}

void Session::openTables(const StoredModel* model, bool mayGrow) {
  LOG_IF(INFO, mayGrow && options_.config.empty())
      << "The stored config's sizes are fixed, so new ids count as unknown; to give them rows of "
         "their own, pass --config";
  gserver::TableOptions options{.read = {*processors_->pool, options_.pythonBin},
                                .grows = model == nullptr || (mayGrow && !options_.config.empty())};
  options.testOnly = testsOnly();
  options.ranks = &ranks();
  if (model != nullptr && mayGrow && !model->hasFeatures()) {
    LOG(WARNING) << model->path().string() << " holds no vocabularies, so ids are numbered afresh";
  } else if (model != nullptr) {
    options.earlier = featuresOf(*model);
  }
  tables_ = std::make_unique<gserver::TableData>(config_.proto, options);
  const gserver::SilentChildren silence(ranks().rank() > 0);
  fitConfig(config_, tables_->features(), options_);
  if (ranks().size() > 1) {
    requireSame(tables_->features().toBytes(), "vocabulary", "all must see the same model folder");
    requireSameConfig();
  }

  const auto& inputs = config_.proto.model_config().input_layer_names();
  const std::vector<std::string> slots(inputs.begin(), inputs.end());
  data_.test = tables_->open(DataPart::kTest, slots);
  if (testsOnly()) return;
  data_.train = tables_->open(DataPart::kTrain, slots);
  data_.validation = tables_->open(DataPart::kValidation, slots);
}

gserver::MachineOptions Session::machineOptions() const { return machineOptionsFor(options_); }

gserver::GradientMachine& Session::start(gserver::MachineOptions options,
                                         gserver::DataProvider* trainData) {
  machine_ = std::make_unique<gserver::GradientMachine>(config_.proto, *processors_->device,
                                                        *processors_->pool, trainData,
                                                        data_.test.get(), std::move(options));
  if (data_.validation) validation_ = machine_->evaluate(*data_.validation);
  return *machine_;
}

gserver::Summary Session::test(const std::function<void(int64_t)>& afterBatch) {
  gserver::Evaluation& test = machine_->test();
  test.start();
  int64_t batches = 0;
  while (test.runBatch()) {
    ++batches;
    if (afterBatch) afterBatch(batches);
  }
  if (batches == 0) {
    throw math::Error("the test set is empty: its provider gave no samples; check the test list");
  }
  return withRanking(test.progress(), DataPart::kTest);
}

gserver::Summary Session::validate() {
  gserver::Summary summary = validation_->run();
  if (summary.batches == 0) {
    throw math::Error(
        "the validation set is empty; check its files, or raise keep_best's validation_fraction");
  }
  return withRanking(std::move(summary), DataPart::kValidation);
}

gserver::Summary Session::withRanking(gserver::Summary summary, DataPart part) const {
  if (tables_) {
    summary.evaluators += rankingFigures({*machine_, tables_->features(), config_.proto.serving(),
                                          *processors_->device, *processors_->pool},
                                         *tables_, part);
  }
  return summary;
}

}  // namespace trainer
