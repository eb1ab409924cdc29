#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "gserver/metrics.h"
#include "trainer/checkpoint/save_dir.h"
#include "trainer/selection.h"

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

 private:
  using Clock = std::chrono::steady_clock;

  void openFiles();

  SaveDir& saveDir_;
  const Clock::time_point startedAt_ = Clock::now();
  Clock::time_point flushedAt_ = startedAt_;
  std::string lines_;
  std::string events_;
  std::optional<File> metricsFile_;
  std::optional<File> eventFile_;
  bool hasFailed_ = false;
};

}  // namespace trainer
