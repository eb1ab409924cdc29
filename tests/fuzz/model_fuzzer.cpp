// Runs whole jobs on a checkpoint or a merged model, one file of which is replaced.
// An input's first line is a file under models/CASE/, and models/CASE.jobs has each job's flags.
#include <gflags/gflags.h>

#include <filesystem>
#include <iterator>
#include <sstream>

#include "gserver/features/files/cell.h"
#include "tests/fuzz/fuzzing.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/jobs.h"
#include "trainer/serving/serving_jobs.h"

namespace {

namespace fs = std::filesystem;

std::string contentsOf(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// Checksums would turn nearly every input away at the door, so they are made to fit.
void replaceAndSeal(const fs::path& file, std::string contents) {
  constexpr size_t kHashAt = 16, kBodyAt = 24;
  if (file.filename() == trainer::kFeaturesFile && contents.size() >= kBodyAt) {
    const uint64_t hash = gserver::hashOfText(std::string_view(contents).substr(kBodyAt));
    contents.replace(kHashAt, sizeof hash, reinterpret_cast<const char*>(&hash), sizeof hash);
  }
  const fs::path manifestFile = file.parent_path() / trainer::kManifestFile;
  std::string manifest = contentsOf(manifestFile);
  const std::string checksum = trainer::checksumOf(contentsOf(file));
  if (const size_t at = manifest.find(checksum); at != std::string::npos) {
    tests::writeFile(manifestFile,
                     manifest.replace(at, checksum.size(), trainer::checksumOf(contents)));
  }
  tests::writeFile(file, contents);
}

void runJob(const std::string& flags) {
  std::istringstream line("fuzzer --use_gpu=false --trainer_count=1 " + flags);
  std::vector<std::string> words{std::istream_iterator<std::string>(line), {}};
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  const gflags::FlagSaver defaults;
  const trainer::Options options =
      trainer::parseOptions(static_cast<int>(arguments.size()), arguments.data());
  switch (options.job) {
    case trainer::Job::kTrain:
      trainer::runTrainJob(options);
      break;
    case trainer::Job::kTest:
      trainer::runTestJob(options);
      break;
    case trainer::Job::kMerge:
      trainer::runMergeJob(options);
      break;
    default:
      trainer::runServingJob(options);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto known = [] {
    std::map<std::string, fs::path> cases;  // by each file's name
    for (const auto& entry : fs::recursive_directory_iterator("models")) {
      const fs::path file = entry.path().lexically_relative("models");
      if (entry.is_regular_file() && file.has_parent_path()) cases[file] = *file.begin();
    }
    return cases;
  }();
  const auto [file, contents] = tests::lineAndFile(data, size);
  if (!known.contains(file)) return -1;

  const fs::path original = "models" / known.at(file);
  fs::remove_all("model");
  fs::copy(original, "model", fs::copy_options::recursive);
  replaceAndSeal("model" / fs::path(file).lexically_relative(known.at(file)), contents);
  std::ifstream jobs(original.string() + ".jobs");
  for (std::string flags; std::getline(jobs, flags);) tests::doOrRefuse([&] { runJob(flags); });
  return 0;
}
