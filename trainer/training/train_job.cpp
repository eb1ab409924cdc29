#include <glog/logging.h>

#include <limits>
#include <optional>

#include "gserver/interruption.h"
#include "math/error.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/model_loader.h"
#include "trainer/jobs.h"
#include "trainer/overview.h"
#include "trainer/progress.h"
#include "trainer/starting_point.h"
#include "trainer/training/average_test.h"
#include "trainer/training/best_model.h"
#include "trainer/training/recovery_schedule.h"
#include "trainer/training/resumption.h"
#include "trainer/training/statistics.h"
#include "trainer/training/trials.h"

namespace trainer {
namespace {

using Writing = RunFolder::Writing;

int lastPassOf(const Locations& at, const Options& options) {
  if (options.numPasses > std::numeric_limits<int>::max() - at.startPass) {
    throw math::Error("--start_pass plus --num_passes must be below 2^31");
  }
  return at.startPass + options.numPasses - 1;
}

Path modelWithConfig(const Locations& at, const Options& options) {
  Path model = options.resume ? Resumption::modelWithConfig(at) : Path();
  return model.empty() ? StartingPoint::modelWithConfig(at) : model;
}

// The job may be cut after any batch and within any test. `now_` and `next_` say where it stands.
class TrainJob {
 public:
  TrainJob(const Options& options, Resumption::Checks checks)
      : options_(options),
        session_(options, [&](const Locations& at) { return modelWithConfig(at, options); }),
        at_(session_.locations()),
        lastPass_(lastPassOf(at_, options)),
        folder_(session_, options),
        resumption_(session_, options, lastPass_, checks),
        start_(session_, options, resumption_.checkpoint()),
        best_(session_, options, folder_),
        machine_(startMachine()),
        trials_(session_, machine_, folder_),
        schedule_(options.savingPeriodBySeconds, folder_, session_.ranks()) {
    folder_.prepare(machine_, resumption_.identity(machine_.model()));
    if (lookahead_) averageTest_.emplace(machine_, *lookahead_, options);
  }

  void run() {
    const std::optional<StoredModel>& checkpoint = resumption_.checkpoint();
    if (resumption_.jobIsFinished()) {
      removeSuperseded(*checkpoint);
      LOG(INFO) << "Nothing to do: the job has finished, with " << checkpoint->path().string();
      return;
    }
    logOverview(session_, machine_.model());
    if (checkpoint || at_.startPass > 0) trials_.continueResults(start_.resumedModel());
    checkpoint ? resume(*checkpoint) : begin();
    savedStep_ = step_;
    schedule_.noteSave();
    deferStopSignals(/*interrupts=*/session_.ranks().size() == 1);
    try {
      train();
    } catch (const gserver::Interrupted&) {
      stop();
      throw;
    } catch (const std::exception&) {
      folder_.salvageSaves();
      best_.reassure();
      throw;
    }
  }

 private:
  gserver::GradientMachine& startMachine() {
    gserver::DataProvider* data = session_.data().train.get();
    if (options_.averageTestPeriod > 0) {
      if (session_.config().proto.opt_config().average_window() > 0) {
        data = &lookahead_.emplace(*data);
      } else {
        LOG(WARNING) << "--average_test_period has no effect: the config averages no parameters";
      }
    }
    gserver::MachineOptions options = session_.machineOptions();
    options.seed = resumption_.seed();
    options.inspection = inspectionFor(options_.statistics);
    return session_.start(std::move(options), data);
  }

  void begin() {
    const StoredModel* earlier = start_.resumedModel();
    best_.takeOver(machine_, earlier && earlier->manifest() ? &*earlier->manifest() : nullptr);
    start_.initialize(machine_, /*restoresState=*/true);
    step_ = machine_.stateCounters().at("steps");
    now_ = {at_.startPass - 1, 0};
    if (at_.startPass > 0) previousSave_ = now_.pass;
    if (options_.resume) folder_.startAgain(step_);
  }

  void resume(const StoredModel& checkpoint) {
    const Manifest& manifest = *checkpoint.manifest();
    const Manifest::Run run = manifest.run.value_or(Manifest::Run{});
    LOG(INFO) << fmt::format("Resuming from {}, at pass {}, batch {}", checkpoint.path().string(),
                             manifest.pass, manifest.batches);
    best_.resume(machine_, manifest);
    resumption_.load([&] { start_.initialize(machine_, /*restoresState=*/true); });
    removeSuperseded(checkpoint);
    trials_.restore(run.capacities);
    step_ = machine_.stateCounters().at("steps");
    now_ = {manifest.pass, manifest.batches};
    next_ = run.next;
    const bool isPass = next_ == Duty::kNextPass && isPassName(checkpoint.path().filename());
    previousSave_ = isPass ? now_.pass : run.passToDelete;
    if (isWithinPass(next_)) ModelLoader(machine_, checkpoint, {}).resumePass();
    folder_.rewindRecords({at_.startPass, step_, run.recordsAtStep});
  }

  void removeSuperseded(const StoredModel& checkpoint) {
    if (const auto& run = checkpoint.manifest()->run) {
      folder_.removeSuperseded(checkpoint.path().filename(), *run);
    }
  }

  void train() {
    while (next_ != Duty::kNextPass || !isLastPass()) {
      if (next_ == Duty::kNextPass) {
        machine_.startTrainPass(now_.pass + 1);
        now_ = {now_.pass + 1, 0};
        next_ = Duty::kTrain;
      }
      if (isWithinPass(next_)) trainPass();
      afterPass();
    }
    folder_.finishSaves();
    if (best_.isKept()) trials_.test(best_.conclude(machine_, now_), step_);
    folder_.finishSaves();
    folder_.markEnding(false);
  }

  void stop() {
    if (step_ != savedStep_) save(kResumePointFolder, Writing::kAtOnce);
    folder_.finishSaves();
    LOG(INFO) << fmt::format("Stopped by a signal at pass {}, batch {}; --resume carries on",
                             now_.pass, now_.batches);
  }

  bool isLastPass() const { return now_.pass == lastPass_ || best_.stopsEarly(); }

  // Moves on to that duty. False if a resumed job had got past it.
  bool reach(Duty duty) {
    next_ = std::max(next_, duty);
    return next_ == duty;
  }

  void trainPass() {
    Progress progress(now_.pass, session_.ranks().rank() == 0 ? options_.dotPeriod : 0, [this] {
      return Progress::Position{machine_.samplesEnqueued(), session_.data().train->passWeight()};
    });
    afterBatch(progress);
    while (!best_.stopsEarly() && trainBatch(progress)) afterBatch(progress);
    if (now_.batches == 0) {
      throw math::Error(
          "pass {} has no training samples: its provider gave none; check the training list",
          now_.pass);
    }
    best_.noteWholePass(now_.batches);
    const gserver::Summary whole = machine_.finishTrainPass();
    progress.clearLine();
    LOG(INFO) << fmt::format(" Pass={} Batch={} samples={} AvgCost={:g} Eval: {}", now_.pass,
                             now_.batches, whole.samples, whole.averageCost(), whole.evaluators);
    folder_.record("train", now_, step_, whole);
  }

  bool trainBatch(Progress& progress) {
    if (averageTest_) {
      if (const auto averaged = averageTest_->beforeBatch(now_.batches + 1)) {
        progress.clearLine();
        LOG(INFO) << " Averaged parameter: " << figuresText(*averaged);
      }
    }
    if (!machine_.trainBatch()) return false;
    ++now_.batches;
    ++step_;
    next_ = Duty::kValidate;
    report(progress);
    return true;
  }

  void report(Progress& progress) {
    const int64_t batch = now_.batches;
    for (const std::string& line : statisticsLines(machine_, options_.statistics, batch)) {
      progress.clearLine();
      LOG(INFO) << line;
    }
    if (!isDue(batch, options_.logPeriod)) return progress.advance(batch);
    const auto [whole, recent] = machine_.trainProgress();
    progress.clearLineForReport();
    LOG(INFO) << fmt::format(
        " Batch={} samples={} AvgCost={:g} CurrentCost={:g} Eval: {} CurrentEval: {}", batch,
        whole.samples, whole.averageCost(), recent.averageCost(), whole.evaluators,
        recent.evaluators);
    folder_.record(kProgressKind, now_, step_, recent);
  }

  void afterBatch(Progress& progress) {
    const int64_t batch = now_.batches;
    if (reach(Duty::kValidate) && best_.isDueWithinPass(batch)) {
      progress.clearLine();
      orSave(passName(now_.pass, 0), [&] { validate(); });
    }
    if (reach(Duty::kTest) && isDue(batch, options_.testPeriod)) {
      progress.clearLine();
      trials_.test(now_, step_);
    }
    // As in the original, saves follow batches N + 1, 2N + 1 and so on.
    if (reach(Duty::kSave) && batch > 1 && isDue(batch - 1, options_.savingPeriodByBatches)) {
      progress.clearLine();
      const std::string name = passName(now_.pass, (batch - 1) / options_.savingPeriodByBatches);
      orSave(name, [&] { trials_.test(now_, step_); });
      reach(Duty::kTrain);
      save(name, Writing::kInBackground);
    }
    reach(Duty::kTrain);
    const RecoverySchedule::Cue cue = schedule_.poll();
    if (cue == RecoverySchedule::Cue::kStop) throw gserver::Interrupted{};
    if (cue == RecoverySchedule::Cue::kSave && step_ != savedStep_) {
      progress.clearLine();
      save(kResumePointFolder, Writing::kInBackground);
    }
  }

  void afterPass() {
    reach(Duty::kValidatePass);
    orSave(passName(now_.pass), [&] {
      if (reach(Duty::kValidatePass) && best_.isDueAfterPass(now_)) validate();
      if (reach(Duty::kTestPass) && (!best_.isKept() || options_.testPeriod > 0)) {
        trials_.test(now_, step_);
      }
    });
    reach(Duty::kNextPass);
    // The best model is the run's product, so other passes are kept only if that is asked for.
    const bool keepsPasses = !best_.isKept() || options_.savingWasAskedFor;
    if (!isLastPass() && !(keepsPasses && isDue(now_.pass, options_.savingPeriod))) return;
    if (isLastPass() && best_.isKept()) folder_.markEnding(true);
    save(passName(now_.pass), isLastPass() ? Writing::kAtOnce : Writing::kInBackground);
    previousSave_ = now_.pass;
  }

  void validate() { best_.judge(trials_.validate(now_, step_), now_); }

  // Bad test or validation data must not cost the training, so a failure saves before it is thrown.
  void orSave(const std::string& name, const std::function<void()>& evaluate) {
    machine_.settle();  // throws if it is the training that failed
    try {
      evaluate();
    } catch (const std::exception& failure) {
      // Bad data fails on all ranks at once. One that fails alone cannot save.
      if (!session_.ranks().allMeetWithin(std::chrono::seconds(10))) throw;
      try {
        save(name, Writing::kAtOnce);
        folder_.finishSaves();
      } catch (...) {
        LOG(WARNING) << "The test failed too: " << failure.what();
        throw;
      }
      throw;
    }
  }

  void save(const std::string& name, Writing writing) {
    TrainingPoint point{.moment = now_, .step = step_, .isSettled = name != kResumePointFolder};
    point.run = {.next = next_,
                 .passToDelete = options_.saveOnlyOne ? previousSave_ : std::nullopt,
                 .capacities = trials_.capacities()};
    best_.describe(point);
    folder_.save(name, std::move(point), writing);
    savedStep_ = step_;
    schedule_.noteSave();
  }

  const Options& options_;
  std::optional<Lookahead> lookahead_;
  Session session_;
  const Locations at_;
  const int lastPass_;
  RunFolder folder_;
  const Resumption resumption_;
  const StartingPoint start_;
  BestModel best_;
  gserver::GradientMachine& machine_;
  Trials trials_;
  RecoverySchedule schedule_;
  std::optional<AverageTest> averageTest_;

  Moment now_;
  Duty next_ = Duty::kNextPass;
  int64_t step_ = 0;  // the batches of all passes
  int64_t savedStep_ = 0;
  std::optional<int> previousSave_;
};

}  // namespace

void runTrainJob(const Options& options) {
  exitOnStopSignals();
  try {
    TrainJob(options, Resumption::Checks::kWhileLoading).run();
  } catch (const Resumption::NeedsChecksBeforehand&) {
    TrainJob(options, Resumption::Checks::kBeforehand).run();
  }
}

}  // namespace trainer
