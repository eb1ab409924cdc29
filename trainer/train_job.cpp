#include <glog/logging.h>

#include <limits>
#include <optional>

#include "math/error.h"
#include "trainer/checkpoint/checkpoint_writer.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/model_loader.h"
#include "trainer/checkpoint/save_dir.h"
#include "trainer/jobs.h"
#include "trainer/progress.h"
#include "trainer/session.h"

namespace trainer {
namespace {

// The folder that training starts from, or an empty path for none.
Path startingModel(const Locations& at) {
  if (!at.initModelPath.empty()) {
    requireModelFolder(at.initModelPath);
    return at.initModelPath;
  }
  if (at.startPass == 0) return {};
  return savedPass(at.saveDir, at.startPass - 1,
                   fmt::format("--start_pass={} continues from it", at.startPass));
}

Path modelWithConfig(const Locations& at) {
  Path folder = startingModel(at);
  if (folder.empty()) throw math::Error("there is nothing to train: pass --config=FILE, or --help");
  return folder;
}

int lastPassOf(const Locations& at, const Options& options) {
  if (options.numPasses > std::numeric_limits<int>::max() - at.startPass) {
    throw math::Error("--start_pass plus --num_passes must be below 2^31");
  }
  return at.startPass + options.numPasses - 1;
}

class TrainJob {
 public:
  explicit TrainJob(const Options& options)
      : options_(options),
        session_(options, modelWithConfig),
        at_(session_.locations()),
        lastPass_(lastPassOf(at_, options)),
        saveDir_(at_.saveDir, /*continuesEarlierRun=*/at_.startPass > 0),
        startingModel_(startingModel(at_)),
        machine_(session_.start()),
        writer_(machine_, session_.config(), options.recordedArguments) {}

  void run() {
    initialize();
    for (int pass = at_.startPass; pass <= lastPass_; ++pass) {
      const TrainingPoint end{pass, trainPass(pass), /*endsPass=*/true};
      const bool saves = isDue(pass, options_.savingPeriod) || pass == lastPass_;
      testOrSaveAndFail(passName(pass), end);
      if (!saves) continue;
      save(passName(pass), end);
      if (options_.saveOnlyOne && previousSave_) saveDir_.remove(passName(*previousSave_));
      previousSave_ = pass;
    }
  }

 private:
  void initialize() {
    if (startingModel_.empty()) {
      drawParameters(machine_);
      machine_.startTraining();
      return;
    }
    ModelLoader loader(machine_, startingModel_, options_.load);
    loader.loadParameters();
    machine_.startTraining();
    if (at_.initModelPath.empty()) {
      loader.restoreTrainingState(session_.config().proto.opt_config().learning_method());
    } else if (at_.startPass > 0) {
      LOG(INFO)
          << "--init_model_path gives values only; to resume exactly, pass --start_pass alone";
    }
    if (at_.startPass > 0) previousSave_ = at_.startPass - 1;
  }

  // Returns the number of batches.
  int64_t trainPass(int pass) {
    Progress progress(pass, options_.dotPeriod, [this] {
      return Progress::Position{machine_.samplesEnqueued(), session_.data().train->passWeight()};
    });
    machine_.startTrainPass(pass);
    int64_t batch = 0;
    while (machine_.trainBatch()) afterBatch(pass, ++batch, progress);
    if (batch == 0) {
      throw math::Error(
          "pass {} has no training samples: its provider gave none; check the training list", pass);
    }
    const gserver::Summary whole = machine_.finishTrainPass();
    progress.clearLine();
    LOG(INFO) << fmt::format(" Pass={} Batch={} samples={} AvgCost={:g} Eval: {}", pass, batch,
                             whole.samples, whole.averageCost(), whole.evaluators);
    return batch;
  }

  void afterBatch(int pass, int64_t batch, Progress& progress) {
    if (isDue(batch, options_.logPeriod)) {
      const auto [whole, recent] = machine_.trainProgress();
      progress.clearLineForReport();
      LOG(INFO) << fmt::format(
          " Batch={} samples={} AvgCost={:g} CurrentCost={:g} Eval: {} CurrentEval: {}", batch,
          whole.samples, whole.averageCost(), recent.averageCost(), whole.evaluators,
          recent.evaluators);
    } else {
      progress.advance(batch);
    }
    if (isDue(batch, options_.testPeriod)) {
      progress.clearLine();
      test();
    }
    // As in the original, saves follow batches N + 1, 2N + 1 and so on.
    if (batch > 1 && isDue(batch - 1, options_.savingPeriodByBatches)) {
      progress.clearLine();
      const std::string name = passName(pass, (batch - 1) / options_.savingPeriodByBatches);
      testOrSaveAndFail(name, {pass, batch});
      save(name, {pass, batch});
    }
  }

  void test() {
    if (!session_.data().test) return;
    const gserver::Summary summary = runTest(machine_);
    LOG(INFO) << fmt::format(" Test samples={} cost={:g} Eval: {}", summary.samples,
                             summary.averageCost(), summary.evaluators);
  }

  // Tests. Bad test data must not cost the training, so a failure saves before it is thrown.
  void testOrSaveAndFail(const std::string& name, const TrainingPoint& point) {
    if (!point.endsPass) machine_.settle();  // throws if it is the training that failed
    try {
      test();
    } catch (const std::exception& failure) {
      try {
        save(name, point);
      } catch (...) {
        LOG(WARNING) << "The test failed too: " << failure.what();
        throw;
      }
      throw;
    }
  }

  void save(const std::string& name, const TrainingPoint& point) {
    saveDir_.save(name, [&](const Path& folder) { writer_.write(folder, point); });
  }

  const Options& options_;
  Session session_;
  const Locations at_;
  const int lastPass_;
  SaveDir saveDir_;
  const Path startingModel_;
  gserver::GradientMachine& machine_;
  const CheckpointWriter writer_;
  std::optional<int> previousSave_;
};

}  // namespace

void runTrainJob(const Options& options) { TrainJob(options).run(); }

}  // namespace trainer
