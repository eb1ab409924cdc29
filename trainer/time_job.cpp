#include <glog/logging.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/error.h"
#include "trainer/held_batches.h"
#include "trainer/jobs.h"
#include "trainer/starting_point.h"
#include "trainer/timing_device.h"

namespace trainer {
namespace {

constexpr int kWarmUpBatches = 10;
constexpr int kUsualTimedBatches = 100;

// In milliseconds.
struct Times {
  void add(double time) {
    total += time;
    most = std::max(most, time);
    least = std::min(least, time);
    ++count;
  }

  void log(const char* name) const {
    LOG_IF(INFO, count > 0) << fmt::format(
        "Stat={:<30} TID={:<6} total={:<10g} avg={:<10g} max={:<10g} min={:<10g} count={:<10}",
        name, getpid(), total, total / count, most, least, count);
  }

  double total = 0;
  double most = 0;
  double least = std::numeric_limits<double>::infinity();
  int count = 0;
};

struct Row {
  std::string name;
  double forward = 0;
  double backward = 0;
  double other = 0;

  double total() const { return forward + backward + other; }
};

// Whatever follows the model's outputs is the backward pass.
std::vector<Row> rowsOf(const std::vector<TimingDevice::Piece>& pieces) {
  std::vector<Row> rows;
  bool isForward = true;
  for (const auto& [origin, time] : pieces) {
    const bool isLayer = !origin.starts_with("the ") && !origin.starts_with("parameter ");
    isForward = isForward && origin != "the model's outputs";
    const std::string name = origin.starts_with("parameter ") ? "the optimiser" : origin;
    auto row = std::ranges::find(rows, name, &Row::name);
    if (row == rows.end()) row = rows.insert(row, {name});
    (!isLayer ? row->other : isForward ? row->forward : row->backward) += time;
  }
  return rows;
}

void logRows(const std::vector<Row>& rows, int batches) {
  constexpr const char* kFormat = "{:<40} {:>10} {:>10} {:>10} {:>6}";
  const auto each = [&](double time) {
    return time > 0 ? fmt::format("{:.4f}", time / batches) : "";
  };
  double total = 0;
  for (const Row& row : rows) total += row.total();
  LOG(INFO) << "Milliseconds for a batch, with each part run on its own:";
  LOG(INFO) << fmt::format(kFormat, "", "forward", "backward", "total", "share");
  for (const Row& row : rows) {
    LOG(INFO) << fmt::format(kFormat, row.name, each(row.forward), each(row.backward),
                             each(row.total()), fmt::format("{:.1f}%", 100 * row.total() / total));
  }
}

class TimeJob {
 public:
  explicit TimeJob(const Options& options)
      : options_(options),
        session_(options, StartingPoint::modelWithConfig),
        start_(session_, options),
        batchSize_(session_.config().proto.opt_config().batch_size()),
        batch_(*session_.data().train, options.feedData ? 1 : std::numeric_limits<int>::max()),
        device_(*session_.processors().device),
        machine_(session_.config().proto, device_, *session_.processors().pool, &batch_, nullptr,
                 session_.machineOptions()) {}

  void run() {
    start_.initialize(machine_, /*restoresState=*/false);
    batch_.holdFirst(batchSize_, options_.seed);
    if (!isFull()) {
      throw math::Error("--job=time needs a full batch of {} samples, but the first has {}",
                        batchSize_, batch_.held().weight);
    }
    repeat(kWarmUpBatches);
    timeWholeSteps();
    LOG(INFO) << "======= StatSet: [GlobalStatInfo] status ======";
    steps_.log("FwdBwd");
    reads_.log("GetData");
    timeParts();
  }

 private:
  bool isFull() { return batch_.held().weight >= batchSize_; }

  void repeat(int batches) {
    machine_.startTrainPass(0);
    for (int batch = 0; batch < batches; ++batch) machine_.trainBatch();
    machine_.trainProgress();
  }

  bool readNext(Stopwatch& watch) {
    gserver::Batch full = batch_.held();
    watch.lap();
    if (!batch_.holdNext() || !isFull()) {
      batch_.held() = std::move(full);
      return false;
    }
    reads_.add(watch.lap());
    return true;
  }

  // A GPU runs behind the host, so the wait for it at the end is part of the total.
  void timeWholeSteps() {
    const int wanted = options_.testPeriod > 0 ? options_.testPeriod : kUsualTimedBatches;
    machine_.startTrainPass(0);
    Stopwatch watch;
    while (steps_.count < wanted && (!options_.feedData || readNext(watch))) {
      machine_.trainBatch();
      steps_.add(watch.lap());
    }
    if (steps_.count == 0) throw math::Error("--feed_data needs at least two full batches");
    machine_.trainProgress();
    steps_.total += watch.lap();
  }

  void timeParts() {
    device_.runInPieces();
    repeat(kWarmUpBatches);
    device_.runInPieces();
    Stopwatch watch;
    repeat(steps_.count);
    const double onHost = watch.lap() - device_.busyMilliseconds();
    std::vector<Row> rows = rowsOf(device_.pieces());
    rows.push_back({.name = "data: planning, and adding up results", .other = onHost});
    if (options_.feedData) rows.push_back({.name = "data: reading", .other = reads_.total});
    logRows(rows, steps_.count);
  }

  const Options& options_;
  Session session_;
  const StartingPoint start_;
  const int64_t batchSize_;
  RepeatedBatch batch_;
  TimingDevice device_;
  gserver::GradientMachine machine_;
  Times steps_;
  Times reads_;
};

}  // namespace

void runTimeJob(const Options& options) { TimeJob(options).run(); }

}  // namespace trainer
