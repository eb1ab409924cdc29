#pragma once

#include <functional>
#include <optional>

#include "trainer/session.h"

namespace trainer {

// Which run a job belongs to, and under --resume the checkpoint that it carries on from.
class Resumption {
 public:
  // Loading checks the parameters and the training state anyway, so a job first tries to read them
  // just once. If that fails, it must be made again, to check them beforehand.
  enum class Checks { kWhileLoading, kBeforehand };
  struct NeedsChecksBeforehand {};

  // For a Session without --config. Empty if the save_dir holds no model.
  static Path modelWithConfig(const Locations& at);

  // Make it while the save_dir is locked. Throws if the flags, the data or the tables differ.
  Resumption(const Session& session, const Options& options, int lastPass, Checks checks);

  // The newest whole one. Absent if the job starts from its beginning.
  const std::optional<StoredModel>& checkpoint() const { return checkpoint_; }
  bool jobIsFinished() const { return checkpoint_ && finishes(*checkpoint_->manifest()); }
  // Runs the loading of the checkpoint, and may turn its Error into NeedsChecksBeforehand. Until
  // then the job must remove nothing that an older checkpoint needs.
  void load(const std::function<void()>& loading) const;
  // That of the earlier jobs, if the clock gave it.
  uint64_t seed() const { return seed_; }

  // What all manifests of the run share, given the completed model. Throws if the config differs.
  Manifest identity(const paddle::ModelConfig& model) const;

 private:
  struct Saved {
    Path folder;
    Manifest manifest;
  };

  static std::vector<Saved> newestFirst(const Locations& at, bool warns);
  void choose();
  std::optional<std::string> damagedFile(const Saved& saved) const;
  bool finishes(const Manifest& manifest) const;
  Manifest identity(const paddle::ModelConfig& model, std::string_view configPart) const;

  const Session& session_;
  const Options& options_;
  const int lastPass_;
  const bool defersChecks_;
  uint64_t seed_;
  std::vector<Manifest::DataFile> data_;
  bool endingIsUnderWay_ = false;
  std::optional<Saved> witness_;  // tells what the earlier jobs were, even if its files are damaged
  std::optional<StoredModel> checkpoint_;
};

}  // namespace trainer
