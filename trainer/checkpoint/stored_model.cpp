#include "trainer/checkpoint/stored_model.h"

#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/merged_model.h"
#include "trainer/checkpoint/model_loader.h"
#include "trainer/config_text.h"

namespace trainer {

StoredModel::StoredModel(Path path, const std::string& pythonBin, InSaveDir choice)
    : path_(std::move(path)) {
  requireModel(path_);
  if (!is_directory(path_)) {
    merged_ = std::make_shared<MergedModel>(readMergedModel(path_, pythonBin));
    manifest_ = merged_->manifest;
    return;
  }
  if (!isDone(path_) && (choice == InSaveDir::kBestOrLastPass || isDone(path_ / kBestFolder))) {
    path_ = modelInSaveDir(path_).value_or(path_);
  }
  manifest_ = readManifest(path_);
}

bool StoredModel::hasConfig() const {
  return merged_ ? !merged_->config.model_config().layers().empty() : manifest_.has_value();
}

paddle::TrainerConfig StoredModel::config() const {
  if (!hasConfig()) {
    throw math::Error("{} has no {} to take the config from", path_.string(),
                      merged_ ? "network" : kManifestFile);
  }
  if (merged_) return withTrivialFields(merged_->config);
  return parseConfigText(manifest_->config, (path_ / kManifestFile).string() + " (config)");
}

bool StoredModel::hasFeatures() const {
  if (manifest_) return manifest_->featuresChecksum.has_value();
  return !merged_ && exists(path_ / kFeaturesFile);
}

std::optional<std::string> StoredModel::features() const {
  if (!hasFeatures()) return std::nullopt;
  File file = merged_ ? merged_->file.from(merged_->featuresStart, path_)
                      : File::open(path_ / kFeaturesFile);
  std::string bytes = file.readRest();
  if (manifest_ && checksumOf(bytes) != *manifest_->featuresChecksum) {
    throw math::Error("{} is damaged: its vocabularies do not have the checksum in the manifest",
                      file.path().string());
  }
  return bytes;
}

bool StoredModel::hasParameter(const std::string& name) const {
  return merged_ ? merged_->starts.contains(name) : exists(path_ / name);
}

File StoredModel::openParameter(const std::string& name) const {
  if (!merged_) return File::open(path_ / name);
  return merged_->file.from(merged_->starts.at(name), fmt::format("{} ({})", path_.string(), name));
}

void StoredModel::loadInto(gserver::GradientMachine& machine, const LoadOptions& options) const {
  ModelLoader(machine, *this, options).loadParameters();
}

}  // namespace trainer
