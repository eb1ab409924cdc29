#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "trainer/file.h"

namespace trainer {

// A training job's exclusive hold on its save_dir. Whenever the process dies, every folder in it
// that has a `done` file is whole. One thread may save and remove while another makes room for
// records.
class SaveDir {
 public:
  struct Use {
    bool continuesEarlierRun = false;
    bool keepsBest = false;
  };

  // Creates and locks the folder, and tidies up after a save that was cut short. Unless the job
  // continues an earlier run, that run's files are moved aside at its first save.
  SaveDir(Path path, Use use);
  SaveDir(const SaveDir&) = delete;
  SaveDir& operator=(const SaveDir&) = delete;
  ~SaveDir();

  const Path& path() const { return path_; }

  // `fill` writes files into a hidden folder, which is synced, marked done and renamed to `name`.
  // On failure nothing has changed.
  void save(const std::string& name, const std::function<void(const Path&)>& fill);
  void remove(const std::string& name);
  // The next save of the best model moves the present one aside.
  void spareBest() { sparesBest_ = true; }
  // If any model but the best is here, the job counts as a new run after all, and it returns true.
  bool spareCheckpoints();

  // Whether the job may write its metrics. It may not while an earlier run's models are in place.
  bool makeRoomForRecords();

 private:
  void lock();
  void tidyUp();
  std::vector<std::string> earlierModels() const;
  void moveEarlierRunAside();
  void moveAside(const std::vector<std::string>& names);
  void replace(const std::string& name);
  void finishReplacing(const std::string& name);

  Path path_;
  bool keepsBest_;
  std::mutex moving_;  // guards the next
  bool holdsOnlyThisRun_;
  bool sparesBest_ = false;
  gserver::Descriptor lock_;
};

}  // namespace trainer
