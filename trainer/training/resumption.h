#pragma once

#include <optional>

#include "trainer/session.h"

namespace trainer {

// Which run a job belongs to, and under --resume the checkpoint that it carries on from.
class Resumption {
 public:
  // For a Session without --config. Empty if the save_dir holds no model.
  static Path modelWithConfig(const Locations& at);

  // Make it while the save_dir is locked. Throws if the flags, the data or the tables differ.
  Resumption(const Session& session, const Options& options, int lastPass);

  // The newest whole one. Absent if the job starts from its beginning.
  const std::optional<StoredModel>& checkpoint() const { return checkpoint_; }
  bool jobIsFinished() const { return checkpoint_ && finishes(*checkpoint_->manifest()); }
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
  bool finishes(const Manifest& manifest) const;
  Manifest identity(const paddle::ModelConfig& model, std::string_view configPart) const;

  const Session& session_;
  const Options& options_;
  const int lastPass_;
  uint64_t seed_;
  std::vector<Manifest::DataFile> data_;
  bool endingIsUnderWay_ = false;
  std::optional<Saved> witness_;  // tells what the earlier jobs were, even if its files are damaged
  std::optional<StoredModel> checkpoint_;
};

}  // namespace trainer
