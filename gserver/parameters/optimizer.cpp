#include "gserver/parameters/optimizer.h"

#include <algorithm>

#include "gserver/random.h"
#include "math/error.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {
namespace {

// A counter that only a save between two settlings has.
constexpr const char* kUnsettled = "unsettled";

}  // namespace

const std::map<std::string, int64_t Optimizer::Counters::*> Optimizer::kCounterNames = {
    {"steps", &Counters::steps},
    {"samples", &Counters::samples},
    {"pass", &Counters::pass},
    {"averaged", &Counters::averaged},
    {"averaged_earlier", &Counters::averagedEarlier},
    {"shortest_window", &Counters::shortestWindow},
    {"longest_window", &Counters::longestWindow},
};

Optimizer::Optimizer(const paddle::OptimizationConfig& settings, math::Device& device,
                     Schema& schema, const ParameterSet& parameters,
                     const RowGradients& rowGradients, uint64_t seed)
    : settings_(settings),
      device_(device),
      schedule_(makeSchedule(settings)),
      randomStream_(streamOf(seed, RandomUse::kSteps)),
      clock_(math::Matrix::create(device, 1, kClockWords)) {
  for (const TrainedParameter& trained : parameters.trained()) {
    const auto rows = rowGradients.find(trained.parameter->name);
    updaters_.emplace_back(device, schema, trained,
                           rows != rowGradients.end() ? &rows->second : nullptr);
    if (!trained.rule.correctsBias()) continue;
    if (corrected_ != nullptr && corrected_->kernel != trained.rule.kernel) {
      throw math::Error("one job cannot use both adam and adamax");
    }
    corrected_ = &trained.rule;
  }
  constexpr int64_t kUsualShortestWindow = 10000;
  counters_.longestWindow = settings.max_average_window();
  counters_.shortestWindow = std::min(kUsualShortestWindow, counters_.longestWindow);
}

void Optimizer::prune() const {
  for (const auto& updater : updaters_) updater.prune();
}

std::vector<StateArray> Optimizer::stateArrays() const {
  std::vector<StateArray> arrays;
  for (const auto& updater : updaters_) updater.appendState(arrays);
  return arrays;
}

std::map<std::string, int64_t> Optimizer::counters() const {
  std::map<std::string, int64_t> named;
  for (const auto& [name, member] : kCounterNames) named[name] = counters_.*member;
  if (rowsOwe_) named[kUnsettled] = 1;
  return named;
}

void Optimizer::restoreCounters(const std::map<std::string, int64_t>& counters) {
  for (const auto& [name, member] : kCounterNames) {
    const auto found = counters.find(name);
    if (found == counters.end() || found->second < 0) {
      throw math::Error("the saved training state has no valid counter \"{}\"", name);
    }
    counters_.*member = found->second;
  }
  // The config outranks what was saved.
  if (settings_.has_max_average_window()) {
    counters_.longestWindow = settings_.max_average_window();
    counters_.shortestWindow = std::min(counters_.shortestWindow, counters_.longestWindow);
  }
  rowsOwe_ = counters.contains(kUnsettled);
  isShown_ = false;
}

void Optimizer::record(Step& step, const GradientWatch& watch) {
  for (auto& updater : updaters_) {
    updater.recordGradient(step);
    if (watch) watch(updater.parameter(), updater.touched());
  }
  step.startPhase();  // so that all parameters are swept together
  for (const auto& updater : updaters_) updater.recordUpdate(step);
}

Clock Optimizer::clock(BatchPlan& plan, int64_t batchesBefore, int64_t weightBefore) const {
  for (const auto& updater : updaters_) updater.planDecay(plan, batchesInPass_ + batchesBefore + 1);
  return clockAt(counters_.steps + batchesBefore + 1,
                 counters_.samples + weightBefore + plan.batch().weight);
}

Clock Optimizer::clockAt(int64_t step, int64_t samples) const {
  const double rate = schedule_(samples, counters_.pass);
  Clock clock{};
  clock[kClockStep] = static_cast<int32_t>(step);
  clock[kClockRandom] = static_cast<int32_t>(randomBits(randomStream_, step));
  clock[kClockRate] = BatchPlan::bits(static_cast<float>(rate));
  const double correction =
      corrected_ != nullptr ? biasCorrection(settings_, *corrected_, step) : 1;
  clock[kClockStepRate] = BatchPlan::bits(static_cast<float>(rate * correction));
  return clock;
}

template <class Record>
void Optimizer::runOnce(const Record& record) {
  math::Recorder recorder;
  for (const auto& updater : updaters_) record(updater, recorder);
  auto waves = recorder.finish();
  if (waves.empty()) return;
  device_.write(clock_->view(), clockAt(counters_.steps, counters_.samples).data());
  device_.compile(std::move(waves), {})->runOnce();
}

void Optimizer::startPass(int passId, int64_t batches) {
  counters_.pass = passId;
  batchesInPass_ = batches;
}

void Optimizer::countBatch(int64_t weight) {
  ++counters_.steps;
  ++batchesInPass_;
  counters_.samples += weight;
  if (settings_.average_window() > 0) ++counters_.averaged;
  rowsOwe_ = true;
  isShown_ = false;
}

bool Optimizer::averagingWindowIsFull() const {
  const double wanted =
      std::min(static_cast<double>(counters_.longestWindow),
               std::floor(static_cast<double>(counters_.steps) * settings_.average_window()));
  return counters_.averaged >= std::max<int64_t>(1, counters_.shortestWindow) &&
         static_cast<double>(counters_.averaged) >= wanted;
}

void Optimizer::closeAveragingWindow() {
  runOnce([&](const ParameterUpdater& updater, math::Recorder& recorder) {
    updater.recordWindowClosing(recorder, clock_->view());
  });
  counters_.averagedEarlier = std::exchange(counters_.averaged, 0);
}

void Optimizer::finishPass() {
  settle();
  counters_.shortestWindow = std::min(counters_.shortestWindow, counters_.steps);
  if (!settings_.has_max_average_window()) counters_.longestWindow = batchesInPass_;
}

void Optimizer::settle() {
  if (std::exchange(isShown_, true)) return;
  const bool pays = std::exchange(rowsOwe_, false);
  runOnce([&](const ParameterUpdater& updater, math::Recorder& recorder) {
    if (pays) updater.recordSettling(recorder, clock_->view());
    updater.recordShowing(recorder, counters_.averaged + counters_.averagedEarlier);
  });
}

}  // namespace gserver
