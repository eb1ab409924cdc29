#pragma once

#include <optional>
#include <string>

#include "trainer/checkpoint/checkpoint_writer.h"
#include "trainer/checkpoint/save_queue.h"
#include "trainer/checkpoint/snapshot.h"
#include "trainer/session.h"
#include "trainer/training/run_record.h"

namespace trainer {

// All that a training job leaves in its save_dir. With a --trainer_id other than 0 that is nothing.
// All ranks make the same calls, and only the first writes.
class RunFolder {
 public:
  enum class Writing { kInBackground, kAtOnce };

  // Takes hold of the folder.
  RunFolder(const Session& session, const Options& options);

  // Call before the others. `common` is what all manifests of the run share. Throws if the
  // machine's models could not be saved.
  void prepare(gserver::GradientMachine& machine, Manifest common);

  // Once it is in place, a checkpoint that can be resumed removes those that it supersedes.
  void save(const std::string& name, TrainingPoint point, Writing writing);
  // These two throw what a save in the background threw.
  bool isSaving();
  void finishSaves();
  // For a job that is failing, perhaps on this rank alone.
  void salvageSaves();

  // Tidies up after the job that saved this checkpoint, which may have died just then.
  void removeSuperseded(const std::string& name, const Manifest::Run& run);
  // For a `best` that this job cannot judge: it is moved aside rather than replaced.
  void spareEarlierBest();
  // Whether the last pass is saved, or about to be, while the best model awaits its test.
  void markEnding(bool isUnderWay);

  // Progress is written within a second or so, and the other kinds at once.
  void record(const std::string& kind, Moment moment, int64_t step,
              const gserver::Summary& summary);
  // Drops the figures that a resumed job will record again.
  void rewindRecords(const RecordPlace& place);
  // For a job under --resume that has nothing to resume from. Checkpoints that it had to pass over
  // may be all that is left of a run, so they are moved aside rather than replaced.
  void startAgain(int64_t step);

 private:
  bool writesInBackground(const std::string& name, Checkpoint& checkpoint);
  void write(const std::string& name, const Checkpoint& checkpoint,
             const std::vector<Path>& records);

  const Session& session_;
  const Options& options_;
  std::optional<SaveDir> saveDir_;
  std::optional<RunRecord> record_;
  std::optional<CheckpointWriter> writer_;
  Snapshots snapshots_;
  bool recordsAwaitSave_ = false;
  SaveQueue queue_;  // last, since its saves use the others
};

inline constexpr const char* kProgressKind = "progress";

}  // namespace trainer
