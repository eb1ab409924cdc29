#include "trainer/training/record_rewind.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <vector>

#include "trainer/checkpoint/layout.h"
#include "trainer/training/event_file.h"

namespace trainer {
namespace {

// Is shown the records in order, and keeps where those at the end lie that follow the place.
class Tail {
 public:
  struct Start {
    size_t file;
    int64_t offset;
  };

  explicit Tail(const RecordPlace& place) : place_(place) {}

  void add(Start start, int64_t step, bool isOfThisRun = true) {
    countAtStep_ = step == place_.step ? countAtStep_ + 1 : 0;
    // The last test of a run bears the pass of its best model, which may be an earlier run's.
    const bool follows = step > place_.step || countAtStep_ > place_.countAtStep;
    if (follows && (isOfThisRun || !starts_.empty())) {
      starts_.push_back(start);
    } else {
      starts_.clear();
    }
  }
  const std::vector<Start>& starts() const { return starts_; }

 private:
  RecordPlace place_;
  int64_t countAtStep_ = 0;
  std::vector<Start> starts_;
};

// These come before any key that a user can name.
int64_t numberAfter(const std::string& line, std::string_view key) {
  const size_t at = line.find(key);
  return at == std::string::npos ? -1 : std::strtoll(&line[at + key.size()], nullptr, 10);
}

// Oldest first.
std::vector<Path> eventFilesIn(const Path& saveDir) {
  std::multimap<double, Path> byTime;
  for (const auto& entry : std::filesystem::directory_iterator(saveDir)) {
    const std::string name = entry.path().filename();
    if (!isRecordName(name) || name == kMetricsFile || !entry.is_regular_file()) continue;
    byTime.emplace(EventReader(entry.path()).next().value_or(Event{}).time, entry.path());
  }
  std::vector<Path> files;
  for (const auto& [time, path] : byTime) files.push_back(path);
  return files;
}

// Events don't tell their pass, so they never lose more than the metrics do.
void rewindEvents(const Path& saveDir, const RecordPlace& place, size_t most) {
  const std::vector<Path> files = eventFilesIn(saveDir);
  Tail tail(place);
  for (size_t file = 0; file < files.size(); ++file) {
    EventReader reader(files[file]);
    while (const std::optional<Event> event = reader.next()) {
      if (event->step) tail.add({file, event->offset}, *event->step);
    }
  }
  if (tail.starts().empty()) return;
  const Tail::Start cut =
      tail.starts()[tail.starts().size() - std::min(most, tail.starts().size())];
  for (size_t file = files.size() - 1; file > cut.file; --file) remove(files[file]);
  resize_file(files[cut.file], cut.offset);
}

}  // namespace

void rewindRecords(const Path& saveDir, const RecordPlace& place) {
  const Path path = saveDir / kMetricsFile;
  if (!is_regular_file(path)) return;
  Tail tail(place);
  std::ifstream metrics(path, std::ios::binary);
  int64_t end = 0;  // of the last whole line
  for (std::string line; std::getline(metrics, line) && !metrics.eof();) {
    tail.add({0, end}, numberAfter(line, "\"step\":"),
             numberAfter(line, "\"pass\":") >= place.firstPass);
    end += std::ssize(line) + 1;
  }
  if (!metrics.eof()) throwErrno("read", path);
  if (!tail.starts().empty()) {
    rewindEvents(saveDir, place, tail.starts().size());
    end = tail.starts().front().offset;
  }
  resize_file(path, end);
}

}  // namespace trainer
