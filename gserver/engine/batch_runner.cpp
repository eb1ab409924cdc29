#include "gserver/engine/batch_runner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gserver/cluster/sharing.h"
#include "gserver/interruption.h"
#include "gserver/random.h"
#include "gserver/state_archive.h"
#include "math/loop.h"

namespace gserver {
namespace {

constexpr size_t kMostWindowBytes = 256 << 20;
constexpr int64_t kLeastSamplesAsBound = 64;

// A batch for each thread, and on a GPU enough of them to spread the cost of a launch.
int widestWindow(const math::Device& device, const math::ThreadPool& pool) {
  constexpr int kLeastForGpu = 16;
  return pool.shares() * (device.traits().isHost ? 1 : (kLeastForGpu - 1) / pool.shares() + 1);
}

// Room to spare makes growth rare, but a GPU multiplies it too.
int64_t withRoomToSpare(int64_t count) {
  constexpr int64_t kUnit = 16;
  const auto chance = static_cast<int64_t>(3 * std::sqrt(count));
  return (count + count / 32 + chance + kUnit) / kUnit * kUnit;
}

}  // namespace

std::unique_ptr<math::Program> Routine::compile(math::Device& device, std::vector<math::Wave> waves,
                                                math::Feed feed) {
  return math::compileWithLoops(device, std::move(waves), feed);
}

BatchRunner::BatchRunner(math::Device& device, math::ThreadPool& pool, DataProvider& provider,
                         Routine& routine)
    : device_(device),
      pool_(pool),
      provider_(provider),
      routine_(routine),
      plans_(widestWindow(device, pool), BatchPlan(routine.schema())) {
  for (size_t i = 0; i < routine.schema().extentCount(); ++i) {
    capacities_.push_back(routine.schema().extent(static_cast<Extent>(i)).leastCapacity);
  }
}

void BatchRunner::startPass(int64_t batchSize, uint64_t shuffleSeed) {
  drain();
  provider_.startPass(batchSize, shuffleSeed);
  passKey_ = ~shuffleSeed;
  batchesBeforeWindow_ = 0;
  if (recording_) writeStates({});
  staged_ = accepted_ = enqueued_ = restOfWindow_ = 0;
}

std::optional<int64_t> BatchRunner::runBatch() {
  if (accepted_ == staged_ && !stageWindow()) return std::nullopt;
  if (recording_->results->isFull()) drain();
  const BatchPlan& plan = plans_[accepted_++];
  recording_->results->expect(plan);
  if (accepted_ == staged_ || device_.traits().isHost) flush();
  return plan.batch().weight;
}

void BatchRunner::flush() {
  const int first = std::exchange(enqueued_, accepted_);
  if (first == accepted_) return;
  const math::ThreadChoice::Scope scope(threads_);
  recording_->program->run(&staging(), first, accepted_ - first);
}

void BatchRunner::drain() {
  flush();
  if (recording_) recording_->results->drain();
}

void BatchRunner::reserve(const std::vector<int64_t>& capacities) {
  if (capacities.size() != capacities_.size()) return;  // they were another network's
  for (size_t i = 0; i < capacities.size(); ++i) {
    capacities_[i] = std::max(capacities_[i], capacities[i]);
  }
  // With a recording in hand, windows and growth go on as they would have.
  recordStep();
}

void BatchRunner::transfer(StateArchive& archive) {
  drain();
  int64_t batches = batchesBeforeWindow_ + accepted_;
  int rest = restOfWindow_ + staged_ - accepted_;
  States states = recording_ ? readStates() : States{};
  archive(batches, rest, states);
  if (!archive.restores()) return;
  restOfWindow_ = std::max(0, rest);
  if (!recording_) recordStep();  // the saved capacities were another device's
  writeStates(std::move(states));
  skip(batches);
}

void BatchRunner::skip(int64_t batches) {
  constexpr int64_t kMostAtOnce = 16;  // a streaming provider holds all that is drawn
  while (batchesBeforeWindow_ < batches) {
    const int64_t most = std::min(kMostAtOnce, batches - batchesBeforeWindow_);
    const int drawn = provider_.draw(static_cast<int>(most));
    if (drawn == 0) {
      throw math::Error("the training data now ends after {} batches, but {} had been trained",
                        batchesBeforeWindow_, batches);
    }
    batchesBeforeWindow_ += drawn;
  }
}

bool BatchRunner::stageWindow() {
  throwIfInterrupted();
  batchesBeforeWindow_ += staged_;
  staged_ = accepted_ = enqueued_ = 0;
  const int window = recording_ ? recording_->window : pool_.shares();
  staged_ = provider_.draw(restOfWindow_ > 0 ? std::min(restOfWindow_, window) : window);
  restOfWindow_ = std::max(0, restOfWindow_ - staged_);
  if (staged_ == 0) return false;

  if (device_.traits().isHost) threads_.finishRepeat();
  const math::ThreadChoice::Scope scope(threads_);
  std::byte* memory = nullptr;
  if (recording_) {
    turn_ = (turn_ + 1) % recording_->staging.size();
    memory = staging().acquire();
  }
  const auto fits = [&](const BatchPlan& plan) {
    return recording_ && recording_->layout->fits(plan);
  };
  const auto pack = [&](int64_t i) {
    recording_->layout->packTables(plans_[i], memory + i * recording_->layout->feedBytes());
  };
  Sharing* sharing = routine_.schema().sharing();
  if (sharing != nullptr) {
    sharing->planWindow(std::span(plans_).first(staged_), provider_, pool_,
                        [this](int i) { planBatch(i); });
  }
  pool_.forEachInTurn(staged_, [&](int64_t i) {
    if (sharing == nullptr) {
      provider_.assemble(static_cast<int>(i), plans_[i].batch());
      planBatch(static_cast<int>(i));
    }
    if (fits(plans_[i])) pack(i);
  });
  if (!std::all_of(plans_.begin(), plans_.begin() + staged_, fits)) {
    growToFit();
    recordStep();
    memory = staging().acquire();
    pool_.forEachInTurn(staged_, pack);
  }

  int64_t weightBefore = 0;
  for (int i = 0; i < staged_; ++i) {
    Clock clock = routine_.clock(plans_[i], i, weightBefore);
    clock[kClockResultSlot] = recording_->results->slotAfter(i);
    recording_->layout->packHeader(plans_[i], clock, memory + i * recording_->layout->feedBytes());
    weightBefore += plans_[i].batch().weight;
  }
  staging().send(staged_ * recording_->layout->feedBytes());
  return true;
}

void BatchRunner::planBatch(int index) {
  BatchPlan& plan = plans_[index];
  plan.setCount(Extent::kSamples, plan.batch().samples);
  plan.setRandomKey(randomBits(passKey_, batchesBeforeWindow_ + index));
  routine_.plan(plan);
  plan.checkRowMatches();
}

// Every extent is given fresh room at once, so that they do not outgrow theirs one by one.
void BatchRunner::growToFit() {
  const Schema& schema = routine_.schema();
  for (size_t i = 0; i < capacities_.size(); ++i) {
    const auto extent = static_cast<Extent>(i);
    const bool isSteady = schema.extent(schema.representative(extent)).isSteady;
    for (int batch = 0; batch < staged_; ++batch) {
      const int64_t count = plans_[batch].roomNeeded()[i];
      // A count within the number of samples, such as that of distinct ones, tends to stay there.
      const int64_t samples = capacities_[indexOf(Extent::kSamples)];
      const int64_t room = isSteady ? count : withRoomToSpare(count);
      const bool isWithinSamples = count <= samples && samples >= kLeastSamplesAsBound;
      capacities_[i] = std::max(capacities_[i], isWithinSamples ? std::min(room, samples) : room);
    }
  }
}

void BatchRunner::recordStep() {
  drain();
  States states = recording_ ? readStates() : States{};
  recording_.reset();
  auto fresh = std::make_unique<Recording>();
  fresh->layout = std::make_unique<Layout>(routine_.schema(), capacities_);
  fresh->results = std::make_unique<ResultRing>(
      device_, *fresh->layout, [this](const BatchResults& results) { routine_.consume(results); });
  auto waves = routine_.record(*fresh->layout, *fresh->results);
  const size_t feedBytes = fresh->layout->feedBytes();
  fresh->window =
      static_cast<int>(std::clamp<size_t>(kMostWindowBytes / feedBytes, 1, plans_.size()));
  const int mostRuns = std::max(fresh->window, staged_);
  fresh->program =
      routine_.compile(device_, std::move(waves), fresh->layout->allocate(device_, mostRuns));
  // One is being filled, one sent and one read.
  const int areas = device_.traits().isHost ? 1 : 3;
  for (int i = 0; i < areas; ++i) {
    fresh->staging.push_back(device_.allocateStaging(mostRuns * feedBytes));
  }
  turn_ = 0;
  recording_ = std::move(fresh);
  writeStates(std::move(states));
}

BatchRunner::States BatchRunner::readStates() const {
  States states(routine_.schema().states().size());
  for (size_t i = 0; i < states.size(); ++i) {
    const math::View view = recording_->layout->state(static_cast<BatchState>(i));
    states[i].resize(view.rows * view.columns);
    device_.read(view, states[i].data());
  }
  return states;
}

void BatchRunner::writeStates(States states) const {
  states.resize(routine_.schema().states().size());
  for (size_t i = 0; i < states.size(); ++i) {
    const math::View view = recording_->layout->state(static_cast<BatchState>(i));
    states[i].resize(view.rows * view.columns);
    device_.write(view, states[i].data());
  }
}

}  // namespace gserver
