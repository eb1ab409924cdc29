#pragma once

#include <functional>
#include <string>

#include "trainer/file.h"

namespace trainer {

// A training job's exclusive hold on its save_dir. Whenever the process dies, every folder in it
// that has a `done` file is whole.
class SaveDir {
 public:
  // Creates and locks the folder, and tidies up after a save that was cut short. Unless the job
  // continues an earlier run, the passes found there are moved aside at its first save.
  SaveDir(Path path, bool continuesEarlierRun);
  SaveDir(const SaveDir&) = delete;
  SaveDir& operator=(const SaveDir&) = delete;
  ~SaveDir();

  // `fill` writes files into a hidden folder, which is synced, marked done and renamed to `name`.
  // On failure nothing has changed.
  void save(const std::string& name, const std::function<void(const Path&)>& fill);
  void remove(const std::string& name);

 private:
  void lock();
  void tidyUp();
  void moveEarlierRunAside();
  void finishReplacing(const std::string& name);

  Path path_;
  bool holdsOnlyThisRun_;
  gserver::Descriptor lock_;
};

}  // namespace trainer
