#include "trainer/checkpoint/checkpoint_writer.h"

#include <climits>
#include <set>

#include "gserver/evaluators/result_file.h"
#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/describe.h"
#include "trainer/checkpoint/layout.h"

namespace trainer {
namespace {

constexpr const char* kCompletedConfigFile = "config.pbtxt";

void writeFile(const Path& path, std::string_view contents) {
  File file = File::create(path);
  file.write(contents);
  file.startSync();
}

// So that a power cut does not leave a checkpoint without the text that came before it.
void syncResults(const Manifest::Run& run) try {
  for (const auto& [path, bytes] : run.resultBytes) File::open(path).sync();
} catch (const math::Error&) {  // NOLINT(bugprone-empty-catch): they must not cost a checkpoint
}

// Adds the file's checksum to the manifest.
void writeArrays(const Path& folder, const Checkpoint::ArraysOfFile& file, Manifest& manifest) {
  ArrayFile out(File::create(folder / file.name));
  if (file.name == kStateFile) {
    for (const gserver::StoredArray& array : file.arrays) out.write(array);
    manifest.state->checksum = out.checksum();
  } else {
    writeParameter(out, {file.arrays.front(), file.pattern});
    if (!out.allFinite()) {
      throw math::Error(
          "training diverged: parameter \"{}\" is not finite after pass {}, batch {}, and was not "
          "saved; lower the learning rate, or set gradient_clipping_threshold",
          file.name, manifest.pass, manifest.batches);
    }
    manifest.parameters[file.name].checksum = out.checksum();
  }
  out.file().startSync();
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
  std::set<std::string> taken_{kDoneFile, kConfigPointerFile, kManifestFile, kStateFile,
                               kPassStateFile};
};

}  // namespace

std::vector<gserver::StoredArray*> Checkpoint::arrays() {
  std::vector<gserver::StoredArray*> all;
  for (ArraysOfFile& file : files) {
    for (gserver::StoredArray& array : file.arrays) all.push_back(&array);
  }
  return all;
}

void Checkpoint::serveShards() {
  for (const gserver::StoredArray* array : arrays()) {
    if (!array->isLocal()) array->gatherPieces({});
  }
}

CheckpointWriter::CheckpointWriter(gserver::GradientMachine& machine, const JobConfig& config,
                                   const gserver::FeatureSet* features, Manifest common)
    : machine_(machine),
      features_(features),
      learningMethod_(config.proto.opt_config().learning_method()),
      common_(std::move(common)) {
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
    common_.parameters[parameter.name()].shape = shapeOf(parameter);
  }
}

Checkpoint CheckpointWriter::capture(const TrainingPoint& point) const {
  Checkpoint checkpoint{common_, {}, {}};
  Manifest& manifest = checkpoint.manifest;
  manifest.pass = point.moment.pass;
  manifest.batches = point.moment.batches;
  manifest.run = point.run;
  manifest.selection = point.selection;
  manifest.bestScore = point.bestScore;
  manifest.bestBy = point.bestBy;
  if (point.run && isWithinPass(point.run->next)) checkpoint.passState = machine_.passState();
  for (int index = 0; index < machine_.model().parameters_size(); ++index) {
    checkpoint.files.push_back(
        {machine_.model().parameters(index).name(),
         {point.isSettled ? machine_.shownValues(index) : machine_.values(index)},
         machine_.pattern(index)});
  }
  if (!point.run) return checkpoint;
  const std::vector<gserver::StateArray> state = machine_.stateArrays();
  checkpoint.files.push_back({kStateFile, {}});
  for (const gserver::StateArray& part : state)
    checkpoint.files.back().arrays.push_back(part.array);
  manifest.state = {learningMethod_, machine_.stateCounters(), describe(state), ""};
  manifest.run->resultBytes = gserver::ResultFile::lengthsOf(machine_.model());
  return checkpoint;
}

void CheckpointWriter::write(const Path& folder, const Checkpoint& checkpoint) {
  Manifest manifest = checkpoint.manifest;
  if (features_ != nullptr) manifest.featuresChecksum = writeFeatures(folder / kFeaturesFile);
  for (const Checkpoint::ArraysOfFile& file : checkpoint.files) writeArrays(folder, file, manifest);
  if (manifest.run) syncResults(*manifest.run);
  if (checkpoint.passState) {
    writeFile(folder / kPassStateFile, *checkpoint.passState);
    manifest.passStateChecksum = checksumOf(*checkpoint.passState);
  }
  for (const auto& [name, contents] : copies_) writeFile(folder / name, contents);
  writeFile(folder / kManifestFile, manifestText(manifest));
}

// They never change during a run, and can be large, so its models share one file.
std::string CheckpointWriter::writeFeatures(const Path& path) {
  if (featuresFile_ && featuresFile_->linkAs(path)) return featuresChecksum_;
  const std::string bytes = features_->toBytes();
  writeFile(path, bytes);
  featuresFile_ = File::open(path);
  return featuresChecksum_ = checksumOf(bytes);
}

}  // namespace trainer
