#pragma once

#include <optional>
#include <string>

#include "gserver/gradient_machine.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/options.h"

namespace trainer {

// A trained model on disk. Nothing in it is ever executed.
class StoredModel {
 public:
  // `path` is a model folder, a merged model, or a save_dir, which stands for its `best` or else
  // its last pass.
  explicit StoredModel(const Path& path);

  const Path& path() const { return path_; }

  // The config as it was evaluated for training, with every size filled in. Throws if the model
  // holds none, as the original's folders do not.
  paddle::TrainerConfig config() const;
  // The bytes of its FeatureSet, if it was trained on tables.
  std::optional<std::string> features() const;

  void loadInto(gserver::GradientMachine& machine, const LoadOptions& options) const;

 private:
  Path path_;
  std::optional<Manifest> manifest_;
};

}  // namespace trainer
