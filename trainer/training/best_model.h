#pragma once

#include <optional>

#include "trainer/training/run_folder.h"
#include "trainer/training/selection.h"

namespace trainer {

// keep_best: judges a run's validations, and keeps the winner in its folder. Without keep_best
// nothing is ever due.
class BestModel {
 public:
  // Throws if the config is unsound.
  BestModel(Session& session, const Options& options, RunFolder& folder);

  bool isKept() const { return selection_.has_value(); }
  bool validates() const { return selection_ && session_.data().validation; }
  bool stopsEarly() const { return givesUp_; }

  // These two come before the machine gets its parameters. `earlier` is the manifest of the pass
  // that --start_pass goes on from, or null.
  void takeOver(gserver::GradientMachine& machine, const Manifest* earlier);
  void resume(gserver::GradientMachine& machine, const Manifest& checkpoint);

  // Whether to validate after a batch, and at the end of a pass.
  bool isDueWithinPass(int64_t batch) const;
  bool isDueAfterPass(Moment now) const { return validates() && judgedAt_ != now; }
  void noteWholePass(int64_t batches);
  void judge(const gserver::Summary& validation, Moment now);

  // Adds what a checkpoint must keep.
  void describe(TrainingPoint& point) const;
  // Leaves the best model in its folder, and in the machine if it is to be tested. Returns its
  // moment. All saves must be finished.
  Moment conclude(gserver::GradientMachine& machine, Moment now);
  void reassure() const;

 private:
  std::optional<Moment> loadEarlier(gserver::GradientMachine& machine) const;
  void save(Moment now, std::optional<Selection::Score> score, RunFolder::Writing writing);

  Session& session_;
  const Options& options_;
  RunFolder& folder_;
  const Path path_;
  std::optional<Selection> selection_;
  // Of the model in the folder. A job that was killed may have got further than its checkpoint.
  std::optional<Selection::Score> kept_;
  std::optional<Moment> judgedAt_;
  std::optional<Moment> savedAt_;
  bool givesUp_ = false;  // under --start_pass, only a new validation decides that
};

}  // namespace trainer
