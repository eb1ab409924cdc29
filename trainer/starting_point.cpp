#include "trainer/starting_point.h"

#include <glog/logging.h>

#include "math/error.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/model_loader.h"

namespace trainer {
namespace {

// Empty for none.
Path startingModel(const Locations& at) {
  if (!at.initModelPath.empty() || at.startPass == 0) return at.initModelPath;
  return savedPass(at.saveDir, at.startPass - 1,
                   fmt::format("--start_pass={} continues from it", at.startPass));
}

}  // namespace

Path StartingPoint::modelWithConfig(const Locations& at) {
  Path model = startingModel(at);
  if (model.empty()) throw math::Error("there is nothing to train: pass --config=FILE, or --help");
  return model;
}

StartingPoint::StartingPoint(Session& session, const Options& options,
                             std::optional<StoredModel> checkpoint)
    : session_(session),
      options_(options),
      model_(std::move(checkpoint)),
      isCheckpoint_(model_.has_value()) {
  const Locations at = session.locations();
  if (const Path path = model_ ? Path() : startingModel(at); !path.empty())
    model_ = namedModel(path, options);
  resumes_ = isCheckpoint_ || (model_ && at.initModelPath.empty());
  LOG_IF(INFO, at.startPass > 0 && !resumes_)
      << "--init_model_path gives values only; to resume exactly, pass --start_pass alone";
  session.openData(model_ ? &*model_ : nullptr, /*mayGrow=*/model_ && !resumes_);
}

void StartingPoint::initialize(gserver::GradientMachine& machine, bool restoresState) const {
  if (!model_) {
    drawParameters(machine);
    machine.startTraining();
    return;
  }
  ModelLoader loader(machine, *model_, options_.load);
  if (session_.tables() != nullptr && !resumes_) loader.allowGrowth();
  loader.loadParameters();
  machine.startTraining();
  if (!resumes_ || !restoresState) return;
  const std::string& method = session_.config().proto.opt_config().learning_method();
  isCheckpoint_ ? loader.requireTrainingState(method) : loader.restoreTrainingState(method);
}

}  // namespace trainer
