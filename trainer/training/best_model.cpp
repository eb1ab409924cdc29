#include "trainer/training/best_model.h"

#include <glog/logging.h>

#include "math/error.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/model_loader.h"

namespace trainer {

BestModel::BestModel(Session& session, const Options& options, RunFolder& folder)
    : session_(session),
      options_(options),
      folder_(folder),
      path_(session.locations().saveDir / kBestFolder) {
  if (session.config().proto.has_selection()) {
    selection_.emplace(session.config().proto.selection(), options.validationPeriod);
  } else if (options.validationPeriod) {
    throw math::Error("--validation_period needs a config that calls keep_best()");
  }
}

// The best model is validated again, since the data or the metric may have changed.
void BestModel::takeOver(gserver::GradientMachine& machine, const Manifest* earlier) {
  if (!selection_ || !exists(path_)) return;
  if (earlier == nullptr && session_.locations().startPass == 0) {
    // If it is not the user's own, it is this run's, which is about to make it again.
    if (options_.resume && !wasKeptAsBest(path_)) folder_.spareEarlierBest();
    return;
  }
  const std::optional<Moment> moment = validates() ? loadEarlier(machine) : std::nullopt;
  if (!moment) return folder_.spareEarlierBest();
  kept_ = selection_->score(session_.validate(), *moment);
  selection_->noteBest(*kept_);
  if (earlier != nullptr && earlier->selection) selection_->restore(*earlier->selection);
}

void BestModel::resume(gserver::GradientMachine& machine, const Manifest& checkpoint) {
  if (!selection_) return;
  if (!checkpoint.bestScore) {
    // Nothing had been validated yet, or the checkpoint is from a release that kept no score.
    takeOver(machine, checkpoint.run ? nullptr : &checkpoint);
  } else if (wasKeptAsBest(path_)) {
    kept_ = readManifest(path_)->bestScore.value_or(*checkpoint.bestScore);
    selection_->noteBest(*checkpoint.bestScore);
  } else {
    LOG(WARNING) << path_.string() << " is missing or damaged, so the next model that is validated "
                 << "takes its place";
    if (exists(path_)) folder_.spareEarlierBest();
  }
  if (!checkpoint.selection) return;
  selection_->restore(*checkpoint.selection);
  givesUp_ = hasGivenUp(checkpoint, session_.config().proto.selection());
  if (checkpoint.selection->isValidated) judgedAt_ = {checkpoint.pass, checkpoint.batches};
}

// Gives nothing if that model does not suit this job's network and vocabularies.
std::optional<Moment> BestModel::loadEarlier(gserver::GradientMachine& machine) const try {
  const StoredModel best = namedModel(path_, options_);
  if (session_.tables() != nullptr && best.features() != session_.tables()->features().toBytes()) {
    throw math::Error("it has other vocabularies");
  }
  ModelLoader(machine, best, {}).loadForTests();
  return best.manifest() ? Moment{best.manifest()->pass, best.manifest()->batches} : Moment{};
} catch (const math::Error& obstacle) {
  LOG(WARNING) << path_.string() << " cannot compete with this job's models, and will be "
               << "moved aside: " << obstacle.what();
  return std::nullopt;
}

bool BestModel::isDueWithinPass(int64_t batch) const {
  return validates() && selection_->isDue(batch, session_.config().proto.opt_config().batch_size());
}

void BestModel::noteWholePass(int64_t batches) {
  if (selection_ && !givesUp_) selection_->noteWholePass(batches);
}

void BestModel::judge(const gserver::Summary& validation, Moment now) {
  const Selection::Score score = selection_->score(validation, now);
  if (selection_->beatsBest(score)) {
    save(now, score, RunFolder::Writing::kInBackground);
    selection_->noteBest(score);
  } else {
    selection_->noteMiss(now);
  }
  judgedAt_ = now;
  givesUp_ = selection_->isOver();
}

void BestModel::describe(TrainingPoint& point) const {
  if (!validates()) return;
  point.selection = selection_->state();
  point.selection->isValidated = judgedAt_ == point.moment;
  point.selection->givesUp = givesUp_;
  point.bestScore = selection_->best();
}

Moment BestModel::conclude(gserver::GradientMachine& machine, Moment now) {
  if (!kept_) {
    LOG_IF(INFO, !validates())
        << "No data is held out for validation, so the last model counts as the best";
    machine.settle();
    save(now, std::nullopt, RunFolder::Writing::kAtOnce);
    return now;
  }
  LOG_IF(INFO, givesUp_) << fmt::format("Stopped early: {} validations found no better {}",
                                        selection_->state().validationsSinceBest,
                                        selection_->metric());
  LOG(INFO) << fmt::format("The best model is {}, from pass {}, batch {}, with validation {} {:g}",
                           path_.string(), kept_->moment.pass, kept_->moment.batches,
                           selection_->metric(), kept_->figure);
  if (session_.data().test && savedAt_ != now) {
    const StoredModel best(path_);
    ModelLoader(machine, best, options_.load).loadForTests();
  }
  return kept_->moment;
}

void BestModel::reassure() const {
  LOG_IF(WARNING, kept_ && isDone(path_))
      << "The best model so far is whole, in " << path_.string();
}

void BestModel::save(Moment now, std::optional<Selection::Score> score,
                     RunFolder::Writing writing) {
  folder_.save(kBestFolder, {.moment = now, .bestScore = score, .bestBy = selection_->metric()},
               writing);
  kept_ = score;
  savedAt_ = now;
}

}  // namespace trainer
