#include "trainer/checkpoint/save_dir.h"

#include <fcntl.h>
#include <glog/logging.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <vector>

#include "math/error.h"
#include "math/release.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/progress.h"

namespace trainer {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockFile = ".lock";
constexpr const char* kUnfinishedDoneFile = ".unfinished-done";
// Hidden folders, each followed by a model's name.
constexpr const char* kUnfinished = ".unfinished-";  // being written or deleted
constexpr const char* kReplaced = ".replaced-";      // making way for a new save of that pass

// A snapshot, since callers change the folder as they go.
std::vector<std::string> namesIn(const Path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

// The names of the models that have a folder called `prefix` + name.
std::vector<std::string> modelsIn(const Path& folder, std::string_view prefix) {
  std::vector<std::string> models;
  for (const std::string& entry : namesIn(folder)) {
    if (!entry.starts_with(prefix)) continue;
    const std::string name = entry.substr(prefix.size());
    if (isModelName(name) && is_directory(folder / entry)) models.push_back(name);
  }
  return models;
}

void deletePass(const Path& folder) {
  if (!is_symlink(folder)) fs::remove(folder / kDoneFile);
  remove_all(folder);
}

// `done` is renamed into place, so it is never seen empty. It is written beside the folder, where
// no parameter can have its name.
void markDone(const Path& folder) {
  for (const std::string& name : namesIn(folder)) File::open(folder / name).sync();
  File::open(folder).sync();
  const Path draft = folder.parent_path() / kUnfinishedDoneFile;
  File done = File::create(draft);
  done.write(fmt::format("{}\n", math::kProgramAndVersion));
  done.sync();
  rename(draft, folder / kDoneFile);
  File::open(folder).sync();
}

bool isAt(const gserver::Descriptor& file, const Path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file.number(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

SaveDir::SaveDir(Path path, Use use)
    : path_(std::move(path)),
      keepsBest_(use.keepsBest),
      holdsOnlyThisRun_(use.continuesEarlierRun) {
  makeWritableFolder(path_, "--save_dir");
  lock();
  tidyUp();
  if (keepsBest_ && exists(path_ / kBestFolder) && !is_directory(path_ / kBestFolder)) {
    throw math::Error("{} is a file, where the best model's folder must go; rename it",
                      (path_ / kBestFolder).string());
  }
}

SaveDir::~SaveDir() { unlink((path_ / kLockFile).c_str()); }

// The kernel drops the lock when its holder dies. It is on a file, since NFS shares those alone.
void SaveDir::lock() {
  const Path path = path_ / kLockFile;
  do {
    lock_ = gserver::Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (lock_.number() < 0) throwErrno("write to --save_dir", path_);
    if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) {
        throw math::Error("another job is saving to {}; wait for it, or pass another --save_dir",
                          path_.string());
      }
      PLOG(WARNING) << "Cannot lock " << path_.string() << " against a second job";
      return;
    }
  } while (!isAt(lock_, path));  // its last holder deleted it in between
}

void SaveDir::tidyUp() {
  fs::remove(path_ / kUnfinishedDoneFile);
  for (const std::string& name : modelsIn(path_, kReplaced)) finishReplacing(name);
  for (const std::string& name : modelsIn(path_, kUnfinished)) {
    deletePass(path_ / (kUnfinished + name));
  }
}

void SaveDir::save(const std::string& name, const std::function<void(const Path&)>& fill) {
  const Path unfinished = path_ / (kUnfinished + name);
  try {
    create_directory(unfinished);
    fill(unfinished);
    markDone(unfinished);
  } catch (...) {
    std::error_code ignored;  // the first failure is the one to report
    fs::remove(path_ / kUnfinishedDoneFile, ignored);
    fs::remove(unfinished / kDoneFile, ignored);
    remove_all(unfinished, ignored);
    throw;
  }
  if (const std::lock_guard lock(moving_); !holdsOnlyThisRun_) moveEarlierRunAside();
  if (name == kBestFolder && std::exchange(sparesBest_, false) && exists(path_ / name)) {
    moveAside({name});
  }
  if (is_directory(path_ / name)) return replace(name);
  rename(unfinished, path_ / name);
  File::open(path_).sync();
}

// The name is never absent, except on a file system that cannot exchange two folders.
void SaveDir::replace(const std::string& name) {
  const Path current = path_ / name;
  const Path unfinished = path_ / (kUnfinished + name);
  const Path replaced = path_ / (kReplaced + name);
  rename(unfinished, replaced);
  if (renameat2(AT_FDCWD, replaced.c_str(), AT_FDCWD, current.c_str(), RENAME_EXCHANGE) != 0) {
    rename(replaced, unfinished);
    rename(current, replaced);
    rename(unfinished, current);
  }
  File::open(path_).sync();
  finishReplacing(name);
}

void SaveDir::remove(const std::string& name) {
  if (!exists(path_ / name)) return;
  if (name != kResumePointFolder) {
    Progress::yieldLine();
    LOG(INFO) << "delete dir " << (path_ / name).string();
  }
  rename(path_ / name, path_ / (kUnfinished + name));
  deletePass(path_ / (kUnfinished + name));
}

bool SaveDir::spareCheckpoints() {
  holdsOnlyThisRun_ = std::ranges::all_of(
      earlierModels(), [](const std::string& name) { return name == kBestFolder; });
  return !holdsOnlyThisRun_;
}

bool SaveDir::makeRoomForRecords() {
  const std::lock_guard lock(moving_);
  if (!holdsOnlyThisRun_ && earlierModels().empty()) moveEarlierRunAside();
  return holdsOnlyThisRun_;
}

std::vector<std::string> SaveDir::earlierModels() const {
  std::vector<std::string> models = modelsIn(path_, "");
  if (!keepsBest_ && !wasKeptAsBest(path_ / kBestFolder)) std::erase(models, kBestFolder);
  return models;
}

void SaveDir::moveEarlierRunAside() {
  holdsOnlyThisRun_ = true;
  std::vector<std::string> names = earlierModels();
  std::ranges::copy_if(namesIn(path_), std::back_inserter(names), isRecordName);
  if (!names.empty()) moveAside(names);
}

void SaveDir::moveAside(const std::vector<std::string>& names) {
  Path aside;
  for (int number = 1; aside.empty() || exists(aside); ++number) {
    aside = path_ / fmt::format("earlier-run-{}", number);
  }
  create_directory(aside);
  for (const std::string& name : names) rename(path_ / name, aside / name);
  Progress::yieldLine();
  LOG(WARNING) << "Moved the files of an earlier run to " << aside.string();
}

void SaveDir::finishReplacing(const std::string& name) {
  const Path current = path_ / name;
  const Path old = path_ / (kReplaced + name);
  if (!exists(current)) return rename(old, current);
  if (!is_symlink(old)) {
    // Whatever else a user kept in the folder stays with it.
    fs::remove(old / kDoneFile);
    fs::remove(old / kPassStateFile);
    for (const std::string& entry : namesIn(old)) {
      if (!exists(current / entry)) rename(old / entry, current / entry);
    }
  }
  deletePass(old);
}

}  // namespace trainer
