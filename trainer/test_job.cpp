#include <glog/logging.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/feature_file.h"
#include "trainer/jobs.h"
#include "trainer/prediction_file.h"
#include "trainer/session.h"

namespace trainer {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenLooks{500};

struct Model {
  int pass = 0;  // as it is logged
  Path folder;
};

std::vector<Path> readModelList(const Path& list) {
  const std::vector<std::string> folders = readLines(list);
  if (folders.empty()) throw math::Error("--model_list={} names no model", list.string());
  return {folders.begin(), folders.end()};
}

// The models that the flags name, in turn. Passes in a save_dir may still be being trained.
class Models {
 public:
  Models(const Options& options, const Locations& at) : options_(options), saveDir_(at.saveDir) {
    if (!options.modelList.empty()) {
      named_ = readModelList(options.modelList);
    } else if (!at.initModelPath.empty()) {
      named_ = {at.initModelPath};
    } else if (!options.testPass) {
      throw math::Error(
          "--job=test needs a model: pass --init_model_path=FOLDER, --model_list=FILE, or "
          "--test_pass=N with --save_dir");
    } else if (*options.testPass >= options.numPasses) {
      throw math::Error(
          "--test_pass={} must be below --num_passes={}, which ends the range to test",
          *options.testPass, options.numPasses);
    }
    if (!named_.empty() && options.testWait) {
      throw math::Error("--test_wait cannot be used with --model_list or --init_model_path");
    }
    for (const Path& folder : named_) requireModel(folder);
    pass_ = named_.empty() ? *options.testPass : 0;
  }

  // The first call gives a model or throws.
  std::optional<Model> next() {
    if (named_.empty()) return nextSavedPass();
    if (std::cmp_equal(pass_, named_.size())) return std::nullopt;
    const int index = pass_++;
    return Model{index, named_[index]};
  }

 private:
  std::optional<Model> nextSavedPass() {
    while (pass_ < options_.numPasses) {
      const int pass = pass_++;
      const Path folder = saveDir_ / passName(pass);
      // Training saves its last pass whatever the period, though the original did not.
      const bool isLast = pass_ == options_.numPasses;
      const bool expected = isDue(pass, options_.savingPeriod) ||
                            (isLast && (!gaveAny_ || options_.testWait || isDoneForAll(folder)));
      if (!expected) continue;
      if (options_.testWait) waitFor(folder);
      gaveAny_ = true;
      return Model{pass, savedPass(saveDir_, pass,
                                   "the passes to test run from --test_pass to --num_passes - 1")};
    }
    return std::nullopt;
  }

  bool isDoneForAll(const Path& folder) const {
    return std::ranges::count(options_.ranks->fromEach<char>(isDone(folder)), 0) == 0;
  }

  static void waitFor(const Path& folder) {
    LOG_IF(INFO, !isDone(folder)) << "Waiting for " << folder.string();
    while (!isDone(folder)) std::this_thread::sleep_for(kPauseBetweenLooks);
  }

  const Options& options_;
  Path saveDir_;
  std::vector<Path> named_;
  int pass_ = 0;
  bool gaveAny_ = false;
};

class TestJob {
 public:
  explicit TestJob(const Options& options)
      : options_(options),
        session_(std::in_place, options,
                 [&](const Locations& at) { return Models(options, at).next()->folder; }),
        models_(options, session_->locations()) {
    if (options.ranks->rank() > 0) return;
    if (!options.predictOutputDir.empty()) {
      predictions_.emplace(options.predictOutputDir, options.trainerId);
    }
    if (!options.featFile.empty()) features_.emplace(options.featFile);
  }

  void run() {
    while (const std::optional<Model> model = models_.next()) {
      const StoredModel stored = namedModel(model->folder, options_);
      prepareFor(stored);
      stored.loadInto(*machine_, options_.load);
      const gserver::Summary summary = session_->test([&](int64_t batch) { afterBatch(batch); });
      LOG(INFO) << fmt::format(" Pass={} samples={} AvgCost={:g} Eval: {}", model->pass,
                               summary.samples, summary.averageCost(), summary.evaluators);
    }
    if (predictions_) predictions_->finish();
    if (features_) features_->finish();
  }

 private:
  // Models share the data and the machine for as long as they have the same vocabularies.
  void prepareFor(const StoredModel& model) {
    const std::string checksum = checksumOf(model.features().value_or(""));
    if (std::exchange(vocabularyChecksum_, checksum) == checksum) return;
    if (machine_ != nullptr) {
      session_.emplace(options_, [&](const Locations&) { return model.path(); });
    }
    session_->openData(&model, /*mayGrow=*/false);
    gserver::MachineOptions options = session_->machineOptions();
    if (!options_.predictOutputDir.empty() || !options_.featFile.empty()) {
      options.predictions = [this](std::span<const gserver::OutputRows> layers) {
        if (predictions_) predictions_->append(layers);
        if (features_) features_->append(layers);
      };
    }
    machine_ = &session_->start(std::move(options), nullptr);
  }

  void afterBatch(int64_t batch) {
    if (!isDue(batch, options_.logPeriod)) return;
    const gserver::Summary sofar = machine_->test().progress();
    LOG(INFO) << fmt::format(" Batch={} samples={} AvgCost={:g}", batch, sofar.samples,
                             sofar.averageCost());
  }

  const Options& options_;
  std::optional<PredictionFile> predictions_;
  std::optional<FeatureFile> features_;
  std::optional<Session> session_;
  Models models_;
  gserver::GradientMachine* machine_ = nullptr;
  std::string vocabularyChecksum_;
};

}  // namespace

void runTestJob(const Options& options) { TestJob(options).run(); }

}  // namespace trainer
