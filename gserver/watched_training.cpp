#include "gserver/watched_training.h"

#include <algorithm>
#include <utility>

#include "math/error.h"
#include "math/loop.h"

namespace gserver {
namespace {

std::vector<math::Wave> scheduled(std::span<const math::Recorded> operations) {
  math::Recorder recorder;
  for (const math::Recorded& operation : operations) recorder.record(operation);
  return recorder.finish();
}

}  // namespace

class WatchedTraining::PausingProgram final : public math::Program {
 public:
  PausingProgram(WatchedTraining& owner, std::unique_ptr<math::Program> whole)
      : owner_(owner), whole_(std::move(whole)) {}

  void run(math::Staging* staging, int first, int count) override {
    owner_.staging_ = staging;
    if (std::exchange(owner_.pausesNext_, false)) return owner_.runAndPause();
    whole_->run(staging, first, count);
  }

 private:
  WatchedTraining& owner_;
  std::unique_ptr<math::Program> whole_;
};

std::vector<math::Wave> WatchedTraining::record(Layout& layout, const ResultRing& results) {
  untilUpdate_.reset();
  update_.reset();
  results_ = nullptr;
  Step step(layout, results, /*isTraining=*/true);
  network_.forward(step);
  places_.clear();
  for (const auto& [name, output] : network_.outputs()) {
    if (output == nullptr || output->slot >= 0 || output->kind == Signal::Kind::kSparse) continue;
    places_[output] = output->kind == Signal::Kind::kIds ? step.ids(*output) : step.value(*output);
  }
  network_.backward(step);
  optimizer_.record(step, [&](const Parameter& parameter, const TouchedRows& touched) {
    gradients_[parameter.name] = {&parameter, touched};
  });
  operations_ = step.take();
  // The update is the last phase.
  firstOfUpdate_ = operations_.size();
  for (size_t i = 0; i < operations_.size() && !gradients_.empty(); ++i) {
    if (operations_[i].startsPhase) firstOfUpdate_ = i;
  }
  return scheduled(operations_);
}

std::unique_ptr<math::Program> WatchedTraining::compile(math::Device& device,
                                                        std::vector<math::Wave> waves,
                                                        math::Feed feed) {
  feed_ = feed;
  return std::make_unique<PausingProgram>(*this, Routine::compile(device, std::move(waves), feed));
}

std::unique_ptr<math::Program> WatchedTraining::compilePart(
    std::span<const math::Recorded> operations) const {
  return math::compileWithLoops(device_, scheduled(operations), feed_);
}

void WatchedTraining::runAndPause() {
  if (!update_) {
    untilUpdate_ = compilePart(std::span(operations_).first(firstOfUpdate_));
    update_ = compilePart(std::span(operations_).subspan(firstOfUpdate_));
  }
  untilUpdate_->run(staging_, 0, 1);
  isPaused_ = true;
}

void WatchedTraining::resume() {
  isPaused_ = false;
  update_->run(staging_, 0, 1);
}

Clock WatchedTraining::clock(BatchPlan& plan, int64_t batchesBefore, int64_t weightBefore) const {
  plan_ = &plan;
  return training_.clock(plan, batchesBefore, weightBefore);
}

void WatchedTraining::consume(const BatchResults& results) {
  results_ = &results;
  training_.consume(results);
}

const BatchResults& WatchedTraining::results() const {
  if (results_ == nullptr) throw math::Error("no batch has been trained on yet");
  return *results_;
}

double WatchedTraining::cost() const { return network_.cost(results()); }

Summary WatchedTraining::summary() const {
  Tally tally(network_);
  tally.add(results(), cost());
  return tally.summary();
}

OutputRows WatchedTraining::output(const std::string& layer,
                                   PredictedOutput::Storage& storage) const {
  results();
  const std::vector<HeldRows> parts = network_.heldRows(layer, *plan_);
  if (parts.empty()) {
    throw math::Error("the model has no layer \"{}\" outside its recurrent groups", layer);
  }
  if (parts.size() == 1 && parts[0].rows.empty()) return rowsOf(parts[0].signal, storage);

  std::vector<PredictedOutput::Storage> held(parts.size());
  std::vector<OutputRows> stored;
  OutputRows whole;
  for (const auto& [signal, rows] : parts) {
    const OutputRows& part = stored.emplace_back(rowsOf(signal, held[stored.size()]));
    if (!part.starts.empty())
      throw math::Error("layer \"{}\" joins sparse rows; ask for its inputs", layer);
    whole.rows = rows.empty() ? part.rows : std::ssize(rows);
    whole.width += part.width;
  }
  for (int64_t row = 0; row < whole.rows; ++row) {
    for (size_t i = 0; i < parts.size(); ++i) {
      const int64_t from = parts[i].rows.empty() ? row : parts[i].rows[row];
      const auto append = [&, width = stored[i].width](auto elements, auto& to) {
        if (!elements.empty())
          to.insert(to.end(), &elements[from * width], &elements[from * width] + width);
      };
      append(stored[i].values, storage.values);
      append(stored[i].ids, storage.ids);
    }
  }
  whole.values = storage.values;
  whole.ids = storage.ids;
  return whole;
}

OutputRows WatchedTraining::rowsOf(const Signal* signal, PredictedOutput::Storage& storage) const {
  const bool holdsIds = signal->kind == Signal::Kind::kIds;
  OutputRows rows{
      plan_->count(signal->rows.extent), holdsIds ? signal->idsPerRow : signal->width, {}, {}};
  const auto place = places_.find(signal);
  if (place == places_.end()) {
    const HostEntries& entries = signal->entries;
    rows.values =
        plan_->read<float>(entries.ids == Table::kNone ? signal->denseData : entries.weights);
    rows.ids = plan_->read(entries.ids);
    rows.starts = plan_->read(entries.starts);
    return rows;
  }
  if (place->second.live.isComputed) {
    int32_t count = 0;
    device_.read(place->second.liveCount(), &count);
    rows.rows = count;
  }
  if (signal->liveColumns != Extent::kNone) rows.width = plan_->count(signal->liveColumns);
  const auto read = [&](auto& elements) {
    elements.resize(rows.rows * rows.width);
    if (elements.empty()) return std::span(elements);
    device_.read(place->second.rowRange(0, rows.rows).columnRange(0, rows.width), elements.data());
    return std::span(elements);
  };
  if (holdsIds) {
    rows.ids = read(storage.ids);
  } else {
    rows.values = read(storage.values);
  }
  return rows;
}

void WatchedTraining::readGradient(const std::string& parameter, std::span<float> gradient) const {
  if (!isPaused_) throw math::Error("gradients exist only between a backward pass and its update");
  const auto found = gradients_.find(parameter);
  if (found == gradients_.end()) {
    std::ranges::fill(gradient, 0);
    return;
  }
  const auto& [trained, touched] = found->second;
  if (!trained->updatesTouchedRows()) return device_.read(trained->gradient, gradient.data());
  const auto whole = math::Matrix::create(device_, trained->rows, trained->columns);
  math::Recorder recorder;
  touched.addTo(recorder, whole->view(), touched.rowIds);
  const auto program = compilePart(recorder.take());
  program->run(staging_, 0, 1);
  device_.read(whole->view(), gradient.data());
}

}  // namespace gserver
