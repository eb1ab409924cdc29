#include "trainer/checkpoint/checkpoint_writer.h"

#include <climits>
#include <set>

#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/describe.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/model_loader.h"

namespace trainer {
namespace {

constexpr const char* kCompletedConfigFile = "config.pbtxt";

void writeFile(const Path& path, std::string_view contents) {
  File file = File::create(path);
  file.write(contents);
  file.startSync();
}

// Refuses, before any training, the names that a save would stumble on.
class FileNames {
 public:
  void claim(const std::string& name, std::string_view owner) {
    if (name.empty() || name == "." || name == ".." || name.size() > NAME_MAX ||
        name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      throw math::Error("{} \"{}\" cannot be saved: that is not a valid file name; rename it",
                        owner, name);
    }
    if (!taken_.insert(name).second) {
      throw math::Error(
          "{} \"{}\" cannot be saved: a checkpoint has another file of that name; "
          "rename it",
          owner, name);
    }
  }

 private:
  std::set<std::string> taken_{kDoneFile, kConfigPointerFile, kManifestFile, kStateFile};
};

}  // namespace

CheckpointWriter::CheckpointWriter(gserver::GradientMachine& machine, const JobConfig& config,
                                   const gserver::FeatureSet* features,
                                   std::map<std::string, std::string> arguments)
    : machine_(machine),
      features_(features),
      learningMethod_(config.proto.opt_config().learning_method()) {
  common_.config = textToStore(config.proto, machine.model());
  common_.arguments = std::move(arguments);
  common_.arguments[kConfigArgsKey] = config.arguments;

  std::vector<SourceFile> sources = config.sources;
  if (sources.empty()) sources.push_back({kCompletedConfigFile, common_.config});
  FileNames names;
  if (features_ != nullptr) names.claim(kFeaturesFile, "file");
  for (const SourceFile& source : sources) {
    if (copies_.emplace(source.name, source.contents).second) names.claim(source.name, "config");
  }
  copies_[kConfigPointerFile] = sources.front().name;
  // A run that resumes from the stored config writes this file.
  if (!copies_.contains(kCompletedConfigFile)) names.claim(kCompletedConfigFile, "config");
  for (const auto& parameter : machine.model().parameters()) {
    if (!fitsManifest(parameter.name())) {
      throw math::Error(
          "parameter \"{}\" cannot be saved: its name is not UTF-8; save the config as UTF-8",
          parameter.name());
    }
    names.claim(parameter.name(), "parameter");
  }
}

void CheckpointWriter::write(const Path& folder, const TrainingPoint& point) {
  if (features_ != nullptr) writeFeatures(folder / kFeaturesFile);
  Manifest manifest = common_;
  manifest.selection = point.selection;
  manifest.bestBy = point.bestBy;
  manifest.pass = point.pass;
  manifest.batches = point.batches;
  for (int index = 0; index < machine_.model().parameters_size(); ++index) {
    manifest.parameters[machine_.model().parameters(index).name()] =
        writeParameter(folder, index, point);
  }
  if (point.endsPass) manifest.state = writeState(folder);
  for (const auto& [name, contents] : copies_) writeFile(folder / name, contents);
  writeFile(folder / kManifestFile, manifestText(manifest));
}

Manifest::Parameter CheckpointWriter::writeParameter(const Path& folder, int index,
                                                     const TrainingPoint& point) const {
  const paddle::ParameterConfig& parameter = machine_.model().parameters(index);
  ArrayFile out(File::create(folder / parameter.name()));
  trainer::writeParameter(out, shownArrays(machine_, index));
  if (!out.allFinite()) {
    throw math::Error(
        "training diverged: parameter \"{}\" is not finite after pass {}, batch {}, and was not "
        "saved; lower the learning rate, or set gradient_clipping_threshold",
        parameter.name(), point.pass, point.batches);
  }
  out.file().startSync();
  return {shapeOf(parameter), out.checksum()};
}

// They never change during a run, and can be large, so its models share one file.
void CheckpointWriter::writeFeatures(const Path& path) {
  if (featuresFile_ && featuresFile_->linkAs(path)) return;
  const std::string bytes = features_->toBytes();
  common_.featuresChecksum = checksumOf(bytes);
  writeFile(path, bytes);
  featuresFile_ = File::open(path);
}

Manifest::TrainingState CheckpointWriter::writeState(const Path& folder) const {
  const std::vector<gserver::StateArray> arrays = machine_.stateArrays();
  ArrayFile out(File::create(folder / kStateFile));
  for (const gserver::StateArray& state : arrays) out.write(state.array);
  out.file().startSync();
  return {learningMethod_, machine_.stateCounters(), describe(arrays), out.checksum()};
}

}  // namespace trainer
