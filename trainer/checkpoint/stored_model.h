#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gserver/gradient_machine.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/options.h"

namespace trainer {

struct MergedModel;

// A trained model on disk. Nothing in it is ever executed.
class StoredModel {
 public:
  enum class InSaveDir { kBestOrLastPass, kBest };

  // `path` is a model folder, a merged model, a parameter archive (which Python unpacks), or a
  // save_dir, which stands for one of its models.
  explicit StoredModel(Path path, const std::string& pythonBin = "python3",
                       InSaveDir choice = InSaveDir::kBestOrLastPass);

  const Path& path() const { return path_; }
  // The original's models have none.
  const std::optional<Manifest>& manifest() const { return manifest_; }

  bool hasConfig() const;
  // The config as it was evaluated for training, with every size filled in. Throws if there is
  // none.
  paddle::TrainerConfig config() const;
  bool hasFeatures() const;
  // The bytes of its FeatureSet, if it was trained on tables.
  std::optional<std::string> features() const;

  bool hasParameter(const std::string& name) const;
  // At the parameter's header.
  File openParameter(const std::string& name) const;
  void loadInto(gserver::GradientMachine& machine, const LoadOptions& options) const;

 private:
  Path path_;
  std::shared_ptr<const MergedModel> merged_;
  std::optional<Manifest> manifest_;
};

// What a flag such as --init_model_path names. It never guesses which pass is meant.
inline StoredModel namedModel(const Path& path, const Options& options) {
  return StoredModel(path, options.pythonBin, StoredModel::InSaveDir::kBest);
}

}  // namespace trainer
