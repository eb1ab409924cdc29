#include "trainer/run_folder.h"

#include <glog/logging.h>

#include "math/error.h"

namespace trainer {

RunFolder::RunFolder(const Session& session, const Options& options)
    : session_(session), options_(options) {
  const bool keepsBest = session.config().proto.has_selection();
  if (options.trainerId != 0) {
    if (keepsBest) {
      throw math::Error("--trainer_id={} saves nothing, so keep_best cannot work; leave it out",
                        options.trainerId);
    }
    LOG(WARNING) << "Nothing will be saved, since --trainer_id is not 0";
    return;
  }
  const Locations at = session.locations();
  saveDir_.emplace(at.saveDir,
                   SaveDir::Use{.continuesEarlierRun = at.startPass > 0, .keepsBest = keepsBest});
  record_.emplace(*saveDir_);
}

void RunFolder::prepare(gserver::GradientMachine& machine) {
  if (!saveDir_) return;
  const gserver::TableData* tables = session_.tables();
  writer_.emplace(machine, session_.config(), tables != nullptr ? &tables->features() : nullptr,
                  options_.recordedArguments);
}

void RunFolder::save(const std::string& name, const TrainingPoint& point) {
  if (!saveDir_) return;
  saveDir_->save(name, [&](const Path& folder) { writer_->write(folder, point); });
  record_->flush();
}

void RunFolder::remove(const std::string& name) {
  if (saveDir_) saveDir_->remove(name);
}

void RunFolder::record(const std::string& kind, Moment moment, int64_t step,
                       const gserver::Summary& summary) {
  if (!record_) return;
  record_->add(kind, moment, step, summary);
  if (kind == kProgressKind) {
    record_->flushIfStale();
  } else {
    record_->flush();
  }
}

}  // namespace trainer
