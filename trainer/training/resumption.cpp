#include "trainer/training/resumption.h"

#include <glog/logging.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "math/error.h"
#include "trainer/checkpoint/array_file.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/training/run_identity.h"
#include "trainer/training/selection.h"

namespace trainer {
namespace {

void passOver(const Path& folder, std::string_view reason) {
  LOG(WARNING) << "Cannot resume from " << folder.string() << ": " << reason;
}

}  // namespace

Path Resumption::modelWithConfig(const Locations& at) {
  const std::vector<Saved> saved = newestFirst(at, /*warns=*/false);
  return saved.empty() ? Path() : saved.front().folder;
}

Resumption::Resumption(const Session& session, const Options& options, int lastPass, Checks checks)
    : session_(session),
      options_(options),
      lastPass_(lastPass),
      // Ranks could not all start again if one failed alone.
      defersChecks_(checks == Checks::kWhileLoading && session.ranks().size() == 1),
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
    for (const Saved& saved : found) {
      if (!saved.manifest.state) break;
      const std::optional<std::string> damaged = damagedFile(saved);
      if (!damaged) {
        chosen = saved.folder;
        break;
      }
      passOver(saved.folder, fmt::format("{} is missing or damaged", *damaged));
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

// The first file that the manifest does not vouch for. A finished job loads none.
std::optional<std::string> Resumption::damagedFile(const Saved& saved) const {
  const Manifest& manifest = saved.manifest;
  const bool isLoaded = !finishes(manifest);
  std::vector<std::pair<std::string, std::string>> files;
  if (isLoaded) files.emplace_back(kStateFile, manifest.state->checksum);
  for (const auto& [name, entry] : manifest.parameters) files.emplace_back(name, entry.checksum);
  const int64_t deferred = isLoaded && defersChecks_ ? std::ssize(files) : 0;
  if (manifest.featuresChecksum) files.emplace_back(kFeaturesFile, *manifest.featuresChecksum);
  if (manifest.passStateChecksum) files.emplace_back(kPassStateFile, *manifest.passStateChecksum);
  std::vector<char> isWhole(files.size());
  session_.processors().pool->forEachInTurn(static_cast<int>(files.size()), [&](int64_t i) {
    const Path path = saved.folder / files[i].first;
    std::error_code ignored;
    isWhole[i] = static_cast<char>(is_regular_file(path, ignored) &&
                                   (i < deferred || checksumOfFile(path) == files[i].second));
  });
  const auto damaged = std::ranges::find(isWhole, 0);
  if (damaged == isWhole.end()) return std::nullopt;
  return files[damaged - isWhole.begin()].first;
}

void Resumption::load(const std::function<void()>& loading) const try {
  loading();
} catch (const math::MachineError&) {
  throw;
} catch (const math::Error&) {
  if (defersChecks_) throw NeedsChecksBeforehand();
  throw;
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
