#include "trainer/training/run_record.h"

#include <glog/logging.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "math/error.h"
#include "trainer/checkpoint/layout.h"
#include "trainer/training/event_file.h"

namespace trainer {
namespace {

// As one is after a job was killed while it wrote.
bool endsWithinLine(const Path& path) {
  File file = File::open(path);
  if (file.bytesLeft() == 0) return false;
  file.seek(file.bytesLeft() - 1);
  char last = 0;
  return file.readValue(last) && last != '\n';
}

}  // namespace

void RunRecord::add(const std::string& kind, Moment moment, int64_t step,
                    const gserver::Summary& summary) {
  countAtStep_ = countAt(step) + 1;
  step_ = step;
  if (hasFailed_) return;
  using Json = nlohmann::ordered_json;
  const auto elapsed = duration_cast<std::chrono::milliseconds>(Clock::now() - startedAt_);
  Json line = {{"kind", kind},
               {"pass", moment.pass},
               {"batch", moment.batches},
               {"step", step},
               {"samples", summary.samples},
               {"seconds", static_cast<double>(elapsed.count()) / 1000}};
  const std::vector<gserver::Figure> figures = summary.figures();
  for (const auto& [name, value] : figures) line.emplace(name, value);
  lines_ += line.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
  events_ += scalarEvent(step, kind, figures);
}

void RunRecord::flush() try {
  flushedAt_ = Clock::now();
  if (hasFailed_ || lines_.empty()) return;
  if (!eventFile_) {
    if (!saveDir_.makeRoomForRecords()) return;
    openFiles();
  }
  metricsFile_->write(std::exchange(lines_, {}));
  eventFile_->write(std::exchange(events_, {}));
} catch (const std::exception& failure) {
  hasFailed_ = true;
  LOG(WARNING) << "No more metrics are recorded: " << failure.what();
}

void RunRecord::flushIfStale() {
  if (Clock::now() - flushedAt_ >= std::chrono::seconds(1)) flush();
}

void RunRecord::rewind(const RecordPlace& place) try {
  step_ = place.step;
  countAtStep_ = place.countAtStep == kAllRecords ? 0 : place.countAtStep;
  rewindRecords(saveDir_.path(), place);
} catch (const std::exception& failure) {
  LOG(WARNING) << "Some metrics may be recorded twice: " << failure.what();
}

std::vector<Path> RunRecord::paths() const {
  if (!eventFile_) return {};
  return {metricsFile_->path(), eventFile_->path()};
}

void RunRecord::sync(const std::vector<Path>& paths) try {
  for (const Path& path : paths) File::open(path).sync();
} catch (const math::Error&) {  // NOLINT(bugprone-empty-catch): they must not cost a checkpoint
}

void RunRecord::openFiles() {
  metricsFile_ = File::append(saveDir_.path() / kMetricsFile);
  if (endsWithinLine(metricsFile_->path())) metricsFile_->write("\n");
  eventFile_ = File::append(saveDir_.path() / eventFileName());
  eventFile_->write(eventFileHeader());
}

}  // namespace trainer
