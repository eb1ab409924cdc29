#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gserver/metrics.h"
#include "trainer/checkpoint/manifest.h"
#include "trainer/checkpoint/save_dir.h"
#include "trainer/training/record_rewind.h"

namespace trainer {

// A run's figures in its save_dir: metrics.jsonl, and an event file for TensorBoard.
class RunRecord {
 public:
  explicit RunRecord(SaveDir& saveDir) : saveDir_(saveDir) {}
  RunRecord(const RunRecord&) = delete;
  RunRecord& operator=(const RunRecord&) = delete;
  ~RunRecord() { flush(); }

  // `step` counts the batches of all passes.
  void add(const std::string& kind, Moment moment, int64_t step, const gserver::Summary& summary);
  // Writes what is pending, unless an earlier run is still in the way. Failing only earns a
  // warning.
  void flush();
  void flushIfStale();

  // How many were added with this step, which must be the latest.
  int64_t countAt(int64_t step) const { return step == step_ ? countAtStep_ : 0; }
  // Call it before any is added.
  void rewind(const RecordPlace& place);
  // The files written so far, which any thread may `sync`.
  std::vector<Path> paths() const;
  static void sync(const std::vector<Path>& paths);

 private:
  using Clock = std::chrono::steady_clock;

  void openFiles();

  SaveDir& saveDir_;
  const Clock::time_point startedAt_ = Clock::now();
  Clock::time_point flushedAt_ = startedAt_;
  int64_t step_ = 0;
  int64_t countAtStep_ = 0;
  std::string lines_;
  std::string events_;
  std::optional<File> metricsFile_;
  std::optional<File> eventFile_;
  bool hasFailed_ = false;
};

}  // namespace trainer
