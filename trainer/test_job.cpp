#include <glog/logging.h>

#include <chrono>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "math/error.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/model_loader.h"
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
  constexpr const char* kBlank = " \t\r\n";
  const std::string text = readText(list);
  std::vector<Path> folders;
  for (size_t start = text.find_first_not_of(kBlank); start != std::string::npos;) {
    const size_t end = text.find_first_of("\r\n", start);
    const size_t last = text.find_last_not_of(kBlank, end);
    folders.emplace_back(text.substr(start, last + 1 - start));
    start = text.find_first_not_of(kBlank, end);
  }
  if (folders.empty()) throw math::Error("--model_list={} names no model", list.string());
  return folders;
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
    for (const Path& folder : named_) requireModelFolder(folder);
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
                            (isLast && (!gaveAny_ || options_.testWait || isDone(folder)));
      if (!expected) continue;
      if (options_.testWait) waitFor(folder);
      gaveAny_ = true;
      return Model{pass, savedPass(saveDir_, pass,
                                   "the passes to test run from --test_pass to --num_passes - 1")};
    }
    return std::nullopt;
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

void testModel(gserver::GradientMachine& machine, const Model& model, const Options& options) {
  ModelLoader(machine, model.folder, options.load).loadParameters();
  const gserver::Summary summary = runTest(machine, [&](int64_t batch) {
    if (!isDue(batch, options.logPeriod)) return;
    const gserver::Summary sofar = machine.test().progress();
    LOG(INFO) << fmt::format(" Batch={} samples={} AvgCost={:g}", batch, sofar.samples,
                             sofar.averageCost());
  });
  LOG(INFO) << fmt::format(" Pass={} samples={} AvgCost={:g} Eval: {}", model.pass, summary.samples,
                           summary.averageCost(), summary.evaluators);
}

}  // namespace

void runTestJob(const Options& options) {
  std::optional<PredictionFile> predictions;
  Session session(options, [&](const Locations& at) { return Models(options, at).next()->folder; });
  Models models(options, session.locations());
  gserver::PredictionSink sink;
  if (!options.predictOutputDir.empty()) {
    predictions.emplace(options.predictOutputDir);
    sink = [&](std::span<const gserver::OutputRows> layers) { predictions->append(layers); };
  }
  gserver::GradientMachine& machine = session.start(std::move(sink));
  while (const std::optional<Model> model = models.next()) testModel(machine, *model, options);
  if (predictions) predictions->finish();
}

}  // namespace trainer
