#include "trainer/training/run_folder.h"

#include <glog/logging.h>

#include "math/error.h"
#include "trainer/checkpoint/layout.h"

namespace trainer {

RunFolder::RunFolder(const Session& session, const Options& options)
    : session_(session),
      options_(options),
      snapshots_(*session.processors().pool, session.ranks()) {
  const bool keepsBest = session.config().proto.has_selection();
  if (options.trainerId != 0) {
    if (keepsBest) {
      throw math::Error("--trainer_id={} saves nothing, so keep_best cannot work; leave it out",
                        options.trainerId);
    }
    LOG(WARNING) << "Nothing will be saved, since --trainer_id is not 0";
    return;
  }
  if (session.ranks().rank() == 0) {
    const Locations at = session.locations();
    saveDir_.emplace(at.saveDir,
                     SaveDir::Use{.continuesEarlierRun = at.startPass > 0 || options.resume,
                                  .keepsBest = keepsBest});
    record_.emplace(*saveDir_);
  }
  session.ranks().barrier();  // the folder has been tidied
}

void RunFolder::prepare(gserver::GradientMachine& machine, Manifest common) {
  if (options_.trainerId != 0) return;
  const gserver::TableData* tables = session_.tables();
  writer_.emplace(machine, session_.config(), tables != nullptr ? &tables->features() : nullptr,
                  std::move(common));
}

void RunFolder::save(const std::string& name, TrainingPoint point, Writing writing) {
  if (!writer_) return;
  if (record_ && point.run) point.run->recordsAtStep = record_->countAt(point.step);
  Checkpoint checkpoint = writer_->capture(point);
  if (!saveDir_) return checkpoint.serveShards();
  LOG(INFO) << "Saving parameters to " << (saveDir_->path() / name).string();
  record_->flush();
  recordsAwaitSave_ = true;
  if (writing == Writing::kInBackground && writesInBackground(name, checkpoint)) return;
  queue_.waitUntilAtMost(0);
  write(name, checkpoint, record_->paths());
}

bool RunFolder::writesInBackground(const std::string& name, Checkpoint& checkpoint) {
  queue_.waitUntilAtMost(1);  // the best model and its pass come together
  std::shared_ptr<math::Buffer> snapshot = snapshots_.take(checkpoint.arrays());
  if (!snapshot) {
    LOG(INFO) << "Memory has no room for a copy of the model, so training waits for this save";
    return false;
  }
  queue_.add([this, name, checkpoint = std::move(checkpoint), snapshot = std::move(snapshot),
              records = record_->paths()] { write(name, checkpoint, records); });
  return true;
}

void RunFolder::write(const std::string& name, const Checkpoint& checkpoint,
                      const std::vector<Path>& records) {
  saveDir_->save(name, [&](const Path& folder) {
    writer_->write(folder, checkpoint);
    RunRecord::sync(records);
  });
  if (checkpoint.manifest.run) removeSuperseded(name, *checkpoint.manifest.run);
}

bool RunFolder::isSaving() {
  if (queue_.isBusy()) return true;
  // They are held back while an earlier run is in the way, which the first save moves aside.
  if (std::exchange(recordsAwaitSave_, false)) record_->flush();
  return false;
}

void RunFolder::finishSaves() {
  queue_.waitUntilAtMost(0);
  if (record_) record_->flush();
  session_.ranks().barrier();
}

// The first rank to leave ends the job, so ranks that fail together wait for the one that writes.
void RunFolder::salvageSaves() {
  math::Communicator& ranks = session_.ranks();
  const bool allHaveFailed = ranks.allMeetWithin(std::chrono::seconds(2));
  try {
    queue_.waitUntilAtMost(0);
  } catch (const std::exception& failure) {
    LOG(WARNING) << "A save failed too: " << failure.what();
  }
  if (allHaveFailed) ranks.allMeetWithin(std::chrono::hours(24));
}

void RunFolder::removeSuperseded(const std::string& name, const Manifest::Run& run) {
  if (!saveDir_ || name == kResumePointFolder) return;
  saveDir_->remove(kResumePointFolder);
  if (run.next == Duty::kNextPass && run.passToDelete) {
    saveDir_->remove(passName(*run.passToDelete));
  }
}

void RunFolder::spareEarlierBest() {
  if (saveDir_) saveDir_->spareBest();
}

void RunFolder::markEnding(bool isUnderWay) {
  if (!saveDir_) return;
  const Path mark = saveDir_->path() / kEndingFile;
  if (isUnderWay) {
    File::create(mark);
  } else {
    std::filesystem::remove(mark);
  }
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

void RunFolder::rewindRecords(const RecordPlace& place) {
  if (record_) record_->rewind(place);
}

void RunFolder::startAgain(int64_t step) {
  const int startPass = session_.locations().startPass;
  if (!saveDir_ || (startPass == 0 && saveDir_->spareCheckpoints())) return;
  rewindRecords({startPass, step, kAllRecords});
}

}  // namespace trainer
