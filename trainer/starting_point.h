#pragma once

#include <optional>

#include "trainer/session.h"

namespace trainer {

// Where training takes its parameters from: a checkpoint under --resume, --init_model_path, the
// pass before --start_pass, or their initial values.
class StartingPoint {
 public:
  // For a Session without --config.
  static Path modelWithConfig(const Locations& at);

  // Finds the model, and opens the session's data to suit it.
  StartingPoint(Session& session, const Options& options,
                std::optional<StoredModel> checkpoint = {});

  // Null unless training goes on from a saved pass.
  const StoredModel* resumedModel() const { return resumes_ ? &*model_ : nullptr; }

  // Gives the machine its parameters, and if `restoresState` the training state of a resumed pass.
  void initialize(gserver::GradientMachine& machine, bool restoresState) const;

 private:
  const Session& session_;
  const Options& options_;
  std::optional<StoredModel> model_;
  const bool isCheckpoint_;
  bool resumes_;
};

}  // namespace trainer
