#include "trainer/checkpoint/stored_model.h"

#include "math/error.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/model_loader.h"
#include "trainer/config_text.h"

namespace trainer {

StoredModel::StoredModel(const Path& path) : path_(path) {
  requireModelFolder(path_);
  if (!isDone(path_)) path_ = modelInSaveDir(path_).value_or(path_);
  manifest_ = readManifest(path_);
}

paddle::TrainerConfig StoredModel::config() const {
  if (!manifest_) {
    throw math::Error("{} has no {} to take the config from", path_.string(), kManifestFile);
  }
  return parseConfigText(manifest_->config, (path_ / kManifestFile).string() + " (config)");
}

std::optional<std::string> StoredModel::features() const {
  if (!exists(path_ / kFeaturesFile)) return std::nullopt;
  return readSmallFile(path_ / kFeaturesFile);
}

void StoredModel::loadInto(gserver::GradientMachine& machine, const LoadOptions& options) const {
  ModelLoader(machine, path_, options).loadParameters();
}

}  // namespace trainer
