#include <glog/logging.h>

#include <limits>
#include <optional>

#include "math/error.h"
#include "trainer/average_test.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/model_loader.h"
#include "trainer/jobs.h"
#include "trainer/overview.h"
#include "trainer/progress.h"
#include "trainer/run_folder.h"
#include "trainer/starting_point.h"
#include "trainer/statistics.h"

namespace trainer {
namespace {

int lastPassOf(const Locations& at, const Options& options) {
  if (options.numPasses > std::numeric_limits<int>::max() - at.startPass) {
    throw math::Error("--start_pass plus --num_passes must be below 2^31");
  }
  return at.startPass + options.numPasses - 1;
}

std::optional<Selection> selectionFor(const paddle::TrainerConfig& config, const Options& options) {
  if (config.has_selection()) return Selection(config.selection(), options.validationPeriod);
  if (options.validationPeriod) {
    throw math::Error("--validation_period needs a config that calls keep_best()");
  }
  return std::nullopt;
}

std::string figuresText(const gserver::Summary& summary) {
  return fmt::format("cost={:g} Eval: {}", summary.averageCost(), summary.evaluators);
}

class TrainJob {
 public:
  explicit TrainJob(const Options& options)
      : options_(options),
        session_(options, StartingPoint::modelWithConfig),
        at_(session_.locations()),
        lastPass_(lastPassOf(at_, options)),
        folder_(session_, options),
        start_(session_, options),
        selection_(selectionFor(session_.config().proto, options)),
        machine_(startMachine()) {
    folder_.prepare(machine_);
    if (lookahead_) averageTest_.emplace(machine_, *lookahead_, options);
  }

  void run() {
    logOverview(session_, machine_.model());
    initialize();
    try {
      for (int pass = at_.startPass; runPass(pass);) ++pass;
    } catch (const std::exception&) {
      LOG_IF(WARNING, validates() && selection_->best())
          << "The best model so far is whole, in " << bestFolder().string();
      throw;
    }
    if (selection_) finishWithBest();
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
    options.inspection = inspectionFor(options_.statistics);
    return session_.start(std::move(options), data);
  }

  bool validates() const { return selection_ && session_.data().validation; }
  bool stopsEarly() const { return validates() && givesUp_; }
  Path bestFolder() const { return at_.saveDir / kBestFolder; }

  void initialize() {
    if (selection_ && at_.startPass > 0) resumeSelection();
    start_.initialize(machine_, /*restoresState=*/true);
    step_ = machine_.stateCounters().at("steps");
    if (at_.startPass > 0) previousSave_ = at_.startPass - 1;
  }

  // The best model is validated again, since the data or the metric may have changed.
  void resumeSelection() {
    if (!exists(bestFolder())) return;
    const std::optional<Moment> moment = validates() ? loadEarlierBest() : std::nullopt;
    if (!moment) return folder_.spareEarlierBest();
    selection_->noteBest(selection_->score(session_.validate(), *moment));
    const StoredModel* resumed = start_.resumedModel();
    if (resumed != nullptr && resumed->manifest() && resumed->manifest()->selection) {
      selection_->restore(*resumed->manifest()->selection);
    }
  }

  // Gives nothing if that model does not suit this job's network and vocabularies.
  std::optional<Moment> loadEarlierBest() try {
    const StoredModel best = namedModel(bestFolder(), options_);
    if (session_.tables() != nullptr &&
        best.features() != session_.tables()->features().toBytes()) {
      throw math::Error("it has other vocabularies");
    }
    ModelLoader(machine_, best, {}).loadForTests();
    return best.manifest() ? Moment{best.manifest()->pass, best.manifest()->batches} : Moment{};
  } catch (const math::Error& obstacle) {
    LOG(WARNING) << bestFolder().string() << " cannot compete with this job's models, and will be "
                 << "moved aside: " << obstacle.what();
    return std::nullopt;
  }

  // Returns whether another pass follows.
  bool runPass(int pass) {
    trainPass(pass);
    orSave(passName(pass), /*endsPass=*/true, [&] {
      if (validates()) validate();
      if (!selection_ || options_.testPeriod > 0) test(now_);
    });
    const bool isLast = pass == lastPass_ || stopsEarly();
    // The best model is the run's product, so other passes are kept only if that is asked for.
    const bool keepsPasses = !selection_ || options_.savingWasAskedFor;
    if (isLast || (keepsPasses && isDue(pass, options_.savingPeriod))) {
      save(passName(pass), /*endsPass=*/true);
      if (options_.saveOnlyOne && previousSave_) folder_.remove(passName(*previousSave_));
      previousSave_ = pass;
    }
    return !isLast;
  }

  void trainPass(int pass) {
    Progress progress(pass, options_.dotPeriod, [this] {
      return Progress::Position{machine_.samplesEnqueued(), session_.data().train->passWeight()};
    });
    now_ = {pass, 0};
    machine_.startTrainPass(pass);
    while (!stopsEarly() && trainBatch(progress)) afterBatch(progress);
    if (now_.batches == 0) {
      throw math::Error(
          "pass {} has no training samples: its provider gave none; check the training list", pass);
    }
    if (selection_ && !stopsEarly()) selection_->noteWholePass(now_.batches);
    const gserver::Summary whole = machine_.finishTrainPass();
    progress.clearLine();
    LOG(INFO) << fmt::format(" Pass={} Batch={} samples={} AvgCost={:g} Eval: {}", pass,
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
    return true;
  }

  void afterBatch(Progress& progress) {
    const int64_t batch = now_.batches;
    for (const std::string& line : statisticsLines(machine_, options_.statistics, batch)) {
      progress.clearLine();
      LOG(INFO) << line;
    }
    if (isDue(batch, options_.logPeriod)) {
      const auto [whole, recent] = machine_.trainProgress();
      progress.clearLineForReport();
      LOG(INFO) << fmt::format(
          " Batch={} samples={} AvgCost={:g} CurrentCost={:g} Eval: {} CurrentEval: {}", batch,
          whole.samples, whole.averageCost(), recent.averageCost(), whole.evaluators,
          recent.evaluators);
      folder_.record(kProgressKind, now_, step_, recent);
    } else {
      progress.advance(batch);
    }
    if (validates() &&
        selection_->isDue(batch, session_.config().proto.opt_config().batch_size())) {
      progress.clearLine();
      orSave(passName(now_.pass, 0), /*endsPass=*/false, [&] { validate(); });
    }
    if (isDue(batch, options_.testPeriod)) {
      progress.clearLine();
      test(now_);
    }
    // As in the original, saves follow batches N + 1, 2N + 1 and so on.
    if (batch > 1 && isDue(batch - 1, options_.savingPeriodByBatches)) {
      progress.clearLine();
      const std::string name = passName(now_.pass, (batch - 1) / options_.savingPeriodByBatches);
      orSave(name, /*endsPass=*/false, [&] { test(now_); });
      save(name, /*endsPass=*/false);
    }
  }

  void validate() {
    if (std::exchange(validatedAt_, now_) == now_) return;
    const gserver::Summary summary = session_.validate();
    LOG(INFO) << fmt::format(" Validation pass={} batch={} samples={} {}", now_.pass, now_.batches,
                             summary.samples, figuresText(summary));
    folder_.record("validation", now_, step_, summary);
    const Selection::Score score = selection_->score(summary, now_);
    if (selection_->beatsBest(score)) {
      saveAsBest();
      selection_->noteBest(score);
    } else {
      selection_->noteMiss(now_);
    }
    givesUp_ = selection_->isOver();
  }

  void finishWithBest() {
    if (!validates()) {
      LOG(INFO) << "No data is held out for validation, so the last model counts as the best";
      saveAsBest();
      return test(now_);
    }
    LOG_IF(INFO, stopsEarly()) << fmt::format("Stopped early: {} validations found no better {}",
                                              selection_->state().validationsSinceBest,
                                              selection_->metric());
    const Selection::Score& best = *selection_->best();
    LOG(INFO) << fmt::format(
        "The best model is {}, from pass {}, batch {}, with validation {} {:g}",
        bestFolder().string(), best.moment.pass, best.moment.batches, selection_->metric(),
        best.figure);
    if (session_.data().test && bestSavedAt_ != now_) {
      const StoredModel kept(bestFolder());
      ModelLoader(machine_, kept, options_.load).loadForTests();
    }
    test(best.moment);
  }

  // `moment` is that of the parameters which the machine holds.
  void test(Moment moment) {
    if (!session_.data().test) return;
    const gserver::Summary summary = session_.test();
    LOG(INFO) << fmt::format(" Test samples={} {}", summary.samples, figuresText(summary));
    folder_.record("test", moment, step_, summary);
  }

  // Bad test or validation data must not cost the training, so a failure saves before it is thrown.
  void orSave(const std::string& name, bool endsPass, const std::function<void()>& evaluate) {
    if (!endsPass) machine_.settle();  // throws if it is the training that failed
    try {
      evaluate();
    } catch (const std::exception& failure) {
      try {
        save(name, endsPass);
      } catch (...) {
        LOG(WARNING) << "The test failed too: " << failure.what();
        throw;
      }
      throw;
    }
  }

  void save(const std::string& name, bool endsPass) {
    TrainingPoint point{now_.pass, now_.batches, endsPass};
    if (validates() && endsPass) point.selection = selection_->state();
    folder_.save(name, point);
  }

  void saveAsBest() {
    folder_.save(kBestFolder,
                 {.pass = now_.pass, .batches = now_.batches, .bestBy = selection_->metric()});
    bestSavedAt_ = now_;
  }

  const Options& options_;
  std::optional<Lookahead> lookahead_;
  Session session_;
  const Locations at_;
  const int lastPass_;
  RunFolder folder_;
  const StartingPoint start_;
  std::optional<Selection> selection_;
  gserver::GradientMachine& machine_;
  std::optional<AverageTest> averageTest_;

  Moment now_;
  int64_t step_ = 0;  // the batches of all passes
  std::optional<int> previousSave_;
  std::optional<Moment> validatedAt_;
  std::optional<Moment> bestSavedAt_;
  bool givesUp_ = false;  // only a validation of this job decides that
};

}  // namespace

void runTrainJob(const Options& options) { TrainJob(options).run(); }

}  // namespace trainer
