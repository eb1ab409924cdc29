#pragma once

#include <optional>
#include <string>

#include "trainer/checkpoint/checkpoint_writer.h"
#include "trainer/run_record.h"
#include "trainer/session.h"

namespace trainer {

// All that a training job leaves in its save_dir. With a --trainer_id other than 0 that is nothing.
class RunFolder {
 public:
  // Takes hold of the folder.
  RunFolder(const Session& session, const Options& options);

  // Call before the others. Throws if the machine's models could not be saved.
  void prepare(gserver::GradientMachine& machine);

  void save(const std::string& name, const TrainingPoint& point);
  // For a `best` that this job cannot judge: it is moved aside rather than replaced.
  void spareEarlierBest() { saveDir_->spareBest(); }
  void remove(const std::string& name);
  // Progress is written within a second or so, and the other kinds at once.
  void record(const std::string& kind, Moment moment, int64_t step,
              const gserver::Summary& summary);

 private:
  const Session& session_;
  const Options& options_;
  std::optional<SaveDir> saveDir_;
  std::optional<RunRecord> record_;
  std::optional<CheckpointWriter> writer_;
};

inline constexpr const char* kProgressKind = "progress";

}  // namespace trainer
