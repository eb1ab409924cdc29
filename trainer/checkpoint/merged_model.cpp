#include "trainer/checkpoint/merged_model.h"

#include <algorithm>

#include "gserver/data/python_process.h"
#include "math/error.h"
#include "trainer/checkpoint/parameter_file.h"
#include "trainer/checkpoint/stored_model.h"
#include "trainer/job_config.h"

namespace trainer {
namespace {

// After the parameters, where the original stops reading.
constexpr std::string_view kManifestMark = "MANIFEST";
constexpr int64_t kMostBlockBytes = int64_t{256} << 20;
constexpr char kFirstFieldTag = '\x0A';

std::string readAtMost(File& file, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read(std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

// A block is its length and then its bytes.
std::optional<std::string> readBlock(File& file) {
  int64_t size = 0;
  if (!file.readValue(size) || size <= 0 || size > std::min(kMostBlockBytes, file.bytesLeft())) {
    return std::nullopt;
  }
  return readAtMost(file, size);
}

void writeBlock(File& file, std::string_view bytes) {
  const int64_t size = std::ssize(bytes);
  file.write(std::as_bytes(std::span(&size, 1)));
  file.write(bytes);
}

bool looksLikeArchive(const File& file) {
  constexpr size_t kTarMarkAt = 257;
  File start = file.from(0, file.path());
  const std::string head = readAtMost(start, kTarMarkAt + 5);
  const bool looksMerged = head.size() > sizeof(int64_t) && head[sizeof(int64_t)] == kFirstFieldTag;
  return !looksMerged && (head.starts_with("\x1F\x8B") || head.ends_with("ustar"));
}

// Python's tarfile rewrites the archive as a merged model without layers.
File unpack(const Path& archive, const std::string& pythonBin) {
  File merged = File::anonymous(archive);
  gserver::PythonProcess python(pythonBin, "paddle.archive",
                                {archive, gserver::PythonProcess::kReplyPath});
  const std::string reply = python.receiveToEnd();
  if (python.wait().status != 0) {
    throw math::Error("{} cannot be read as a parameter archive: {:.300}", archive.string(), reply);
  }
  merged.write(reply);
  return merged;
}

// Field 1 is a short word in a ModelConfig, and in a TrainerConfig a ModelConfig.
bool parseConfig(const std::string& bytes, paddle::TrainerConfig& config) {
  if (bytes.size() < 3 || bytes[0] != kFirstFieldTag) return false;
  const bool isBare = (bytes[1] & 0x80) == 0 && bytes[2] != kFirstFieldTag;
  return isBare ? config.mutable_model_config()->ParsePartialFromString(bytes)
                : config.ParsePartialFromString(bytes);
}

void findParameters(MergedModel& model) {
  File& file = model.file;
  for (const paddle::ParameterConfig& parameter : model.config.model_config().parameters()) {
    model.starts.emplace(parameter.name(), file.position());
    ParameterHeader header;
    if (!file.readValue(header) || bytesAfter(header, parameter) > file.bytesLeft()) {
      throw math::Error("{} is cut short or damaged, at parameter \"{}\"", file.path().string(),
                        parameter.name());
    }
    file.seek(file.position() + bytesAfter(header, parameter));
  }
}

void findManifest(MergedModel& model) {
  const std::string mark = readAtMost(model.file, kManifestMark.size());
  if (mark.empty() || !kManifestMark.starts_with(mark)) return;
  const std::optional<std::string> text = readBlock(model.file);
  const std::string origin = model.file.path().string();
  if (!text) throw math::Error("{} is cut short within its manifest", origin);
  model.manifest = parseManifest(*text, origin, "merge the model again");
  model.featuresStart = model.file.position();
}

}  // namespace

MergedModel readMergedModel(const Path& path, const std::string& pythonBin) {
  std::optional<std::string> config;
  std::optional<MergedModel> model;
  if (is_regular_file(path)) {
    File file = File::open(path);
    model = MergedModel{looksLikeArchive(file) ? unpack(path, pythonBin) : std::move(file)};
    model->file.seek(0);
    config = readBlock(model->file);
  }
  if (!config || !parseConfig(*config, model->config)) {
    throw math::Error("the model {} is not a folder, a whole merged model or a parameter archive",
                      path.string());
  }
  findParameters(*model);
  findManifest(*model);
  return std::move(*model);
}

void writeMergedModel(const Path& path, const paddle::TrainerConfig& config,
                      const std::string& configArguments, const StoredModel& model,
                      const LoadOptions& options) {
  Manifest manifest;
  if (const auto& source = model.manifest()) {
    manifest.pass = source->pass;
    manifest.batches = source->batches;
    manifest.arguments = source->arguments;
  }
  manifest.arguments[kConfigArgsKey] = configArguments;

  DraftFile draft(path);
  File& file = draft.file();
  writeBlock(file, config.SerializePartialAsString());
  for (const paddle::ParameterConfig& parameter : config.model_config().parameters()) {
    if (!model.hasParameter(parameter.name())) {
      throw math::Error("{} has no file for parameter \"{}\"", model.path().string(),
                        parameter.name());
    }
    ArrayFile out(file.from(file.position(), path));
    ParameterReader reader(model, parameter, options);
    reader.copyTo(out);
    manifest.parameters[parameter.name()] = {reader.shape(), out.checksum()};
  }
  const std::optional<std::string> features = config.has_tables() ? model.features() : std::nullopt;
  if (features) manifest.featuresChecksum = checksumOf(*features);
  file.write(kManifestMark);
  writeBlock(file, manifestText(manifest));
  if (features) file.write(*features);
  draft.finish();
}

}  // namespace trainer
