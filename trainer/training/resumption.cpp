#include "trainer/training/resumption.h"

#include <glog/logging.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/selection.h"
#include "trainer/training/run_identity.h"

namespace trainer {
namespace {

void passOver(const Path& folder, std::string_view reason) {
  LOG(WARNING) << "Cannot resume from " << folder.string() << ": " << reason;
}

// The first file that the manifest does not vouch for.
std::optional<std::string> damagedFile(const Path& folder, const Manifest& manifest, bool withState,
                                       math::ThreadPool& pool) {
  std::vector<std::pair<std::string, std::string>> files;
  if (withState) files.emplace_back(kStateFile, manifest.state->checksum);
  for (const auto& [name, saved] : manifest.parameters) files.emplace_back(name, saved.checksum);
  if (manifest.featuresChecksum) files.emplace_back(kFeaturesFile, *manifest.featuresChecksum);
  if (manifest.passStateChecksum) files.emplace_back(kPassStateFile, *manifest.passStateChecksum);
  std::vector<char> isWhole(files.size());
  pool.forEachInTurn(static_cast<int>(files.size()), [&](int64_t i) {
    const Path path = folder / files[i].first;
    std::error_code ignored;
    isWhole[i] = is_regular_file(path, ignored) && checksumOfFile(path) == files[i].second ? 1 : 0;
  });
  const auto damaged = std::ranges::find(isWhole, 0);
  if (damaged == isWhole.end()) return std::nullopt;
  return files[damaged - isWhole.begin()].first;
}

}  // namespace

Path Resumption::modelWithConfig(const Locations& at) {
  const std::vector<Saved> saved = newestFirst(at, /*warns=*/false);
  return saved.empty() ? Path() : saved.front().folder;
}

Resumption::Resumption(const Session& session, const Options& options, int lastPass)
    : session_(session),
      options_(options),
      lastPass_(lastPass),
      seed_(options.seed),
      data_(fingerprintData(session.config().proto)) {
  if (!options.resume) return;
  choose();
  if (!witness_) return;
  if (options.seedIsFromClock && witness_->manifest.arguments.contains("seed")) {
    seed_ = std::strtoll(witness_->manifest.arguments.at("seed").c_str(), nullptr, 10);
    LOG(INFO) << "The run keeps its --seed=" << static_cast<int64_t>(seed_);
  }
  // Other tables would not suit the saved vocabularies. The rest may yet depend on their sizes.
  const paddle::TrainerConfig& config = session.config().proto;
  if (config.has_tables()) identity(config.model_config(), "tables.");
}

// Checkpoints that can be resumed come first. Under --start_pass, `best` may be an earlier run's.
std::vector<Resumption::Saved> Resumption::newestFirst(const Locations& at, bool warns) {
  std::vector<Saved> found;
  if (!is_directory(at.saveDir)) return found;
  for (const auto& entry : std::filesystem::directory_iterator(at.saveDir)) {
    const std::string name = entry.path().filename();
    if (!isModelName(name) || !entry.is_directory()) continue;
    try {
      std::optional<Manifest> manifest = readManifest(entry.path());
      if (name == kBestFolder && (at.startPass > 0 || !manifest || !manifest->bestBy)) continue;
      if (!isDone(entry.path()) || !manifest) {
        throw math::Error("it has no \"{}\" file", manifest ? kDoneFile : kManifestFile);
      }
      if (manifest->pass >= at.startPass) found.push_back({entry.path(), std::move(*manifest)});
    } catch (const math::MachineError&) {
      throw;
    } catch (const math::Error& damage) {
      if (warns) passOver(entry.path(), damage.what());
    }
  }
  std::ranges::sort(found, std::greater(), [](const Saved& saved) {
    const Manifest& manifest = saved.manifest;
    return std::tuple(manifest.state.has_value(), manifest.pass, manifest.batches,
                      manifest.run.value_or(Manifest::Run{}).next,
                      saved.folder.filename() != kResumePointFolder);
  });
  return found;
}

// The first rank chooses for all.
void Resumption::choose() {
  const Locations at = session_.locations();
  std::string chosen, witness;
  if (session_.ranks().rank() == 0) {
    endingIsUnderWay_ = session_.config().proto.has_selection() && exists(at.saveDir / kEndingFile);
    const std::vector<Saved> found = newestFirst(at, /*warns=*/true);
    for (const auto& [folder, manifest] : found) {
      if (!manifest.state) break;
      const auto damaged =
          damagedFile(folder, manifest, !finishes(manifest), *session_.processors().pool);
      if (!damaged) {
        chosen = folder;
        break;
      }
      passOver(folder, fmt::format("{} is missing or damaged", *damaged));
    }
    witness = chosen.empty() && !found.empty() ? found.front().folder.string() : chosen;
    if (const auto model = modelInSaveDir(at.saveDir); found.empty() && at.startPass == 0 &&
                                                       model && isPassName(model->filename()) &&
                                                       !exists(*model / kManifestFile)) {
      throw math::Error(
          "--resume would overwrite {}, which has no {} to resume by; pass --start_pass to go on "
          "from its values, or another --save_dir",
          model->string(), kManifestFile);
    }
    LOG_IF(INFO, chosen.empty()) << at.saveDir.string()
                                 << " holds no checkpoint to resume from, so the job starts";
  }
  session_.ranks().broadcast(chosen);
  session_.ranks().broadcast(witness);
  endingIsUnderWay_ = session_.ranks().fromEach(char{endingIsUnderWay_}).front() != 0;
  if (!chosen.empty()) checkpoint_.emplace(chosen);
  if (!witness.empty()) witness_ = {witness, readManifest(witness).value()};
}

bool Resumption::finishes(const Manifest& manifest) const {
  if (manifest.pass > lastPass_) return true;
  if (manifest.run && manifest.run->next != Duty::kNextPass) return false;
  return !endingIsUnderWay_ &&
         (manifest.pass == lastPass_ || hasGivenUp(manifest, session_.config().proto.selection()));
}

Manifest Resumption::identity(const paddle::ModelConfig& model) const {
  return identity(model, "");
}

Manifest Resumption::identity(const paddle::ModelConfig& model, std::string_view configPart) const {
  Manifest manifest;
  manifest.config = textToStore(session_.config().proto, model);
  manifest.arguments = options_.recordedArguments;
  manifest.arguments["seed"] = std::to_string(static_cast<int64_t>(seed_));
  manifest.arguments[kConfigArgsKey] = session_.config().arguments;
  manifest.data = data_;
  if (witness_) requireSameRun(manifest, witness_->manifest, witness_->folder, configPart);
  return manifest;
}

}  // namespace trainer
