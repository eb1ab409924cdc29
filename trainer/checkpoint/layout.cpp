#include "trainer/checkpoint/layout.h"

#include <fnmatch.h>
#include <unistd.h>

#include <ctime>

#include "math/error.h"

namespace trainer {

std::string passName(int pass) { return fmt::format("pass-{:05}", pass); }

std::string passName(int pass, int64_t saveWithinPass) {
  return fmt::format("{}-{:03}", passName(pass), saveWithinPass);
}

bool isPassName(const std::string& name) {
  return fnmatch("pass-[0-9][0-9][0-9][0-9]+([0-9])?(-[0-9][0-9]+([0-9]))", name.c_str(),
                 FNM_EXTMATCH) == 0;
}

bool isModelName(const std::string& name) {
  return isPassName(name) || name == kBestFolder || name == kResumePointFolder;
}

std::string eventFileName() {
  return fmt::format("events.out.tfevents.{}.{}.paddle_trainer", std::time(nullptr), getpid());
}

bool isRecordName(const std::string& name) {
  return name == kMetricsFile ||
         fnmatch("events.out.tfevents.*.paddle_trainer", name.c_str(), 0) == 0;
}

bool isDone(const Path& folder) { return exists(folder / kDoneFile); }

Path savedPass(const Path& saveDir, int pass, std::string_view advice) {
  Path folder = saveDir / passName(pass);
  if (isDone(folder)) return folder;
  throw math::Error("{} {}; {}", folder.string(),
                    exists(folder) ? "is incomplete: it has no \"done\" file" : "does not exist",
                    advice);
}

void requireModel(const Path& path) {
  if (!exists(path)) throw math::Error("the model {} does not exist", path.string());
}

std::optional<Path> modelInSaveDir(const Path& folder) {
  if (!is_directory(folder)) return std::nullopt;
  if (isDone(folder / kBestFolder)) return folder / kBestFolder;
  // A pass ends after the saves within it, whose names are longer.
  const auto place = [](const Path& pass) { return pass.filename().string() + "."; };
  std::optional<Path> last;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!isPassName(entry.path().filename()) || !isDone(entry.path())) continue;
    if (!last || place(*last) < place(entry.path())) last = entry.path();
  }
  if (!last && isDone(folder / kResumePointFolder)) return folder / kResumePointFolder;
  return last;
}

std::string adviceForSaveDir(const Path& folder) {
  const std::optional<Path> model = modelInSaveDir(folder);
  return model ? fmt::format("; did you mean {}?", model->string()) : "";
}

}  // namespace trainer
