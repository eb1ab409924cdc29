#include "trainer/serving/predictor.h"

#include "gserver/model_parts.h"

namespace trainer {
namespace {

// A lone thread keeps a batch's rows in its own cache.
constexpr int64_t kBatchOfOneThread = 256;
constexpr int64_t kSharedBatch = 1024;

}  // namespace

std::vector<Output> blankOutputs(const paddle::ModelConfig& part) {
  std::vector<Output> outputs;
  for (const std::string& name : part.output_layer_names()) {
    outputs.emplace_back().width = static_cast<int64_t>(gserver::layerNamed(part, name).size());
  }
  return outputs;
}

Predictor::Predictor(const Place& place, paddle::ModelConfig part,
                     std::unique_ptr<HeldSamples> samples)
    : lock_(place.lock), part_(std::move(part)), samples_(std::move(samples)) {
  const bool isAlone = place.device.traits().isHost && place.pool.shares() == 1;
  const auto building = lock_->toBuild();
  evaluation_ = place.machine.predict(
      part_, *samples_, isAlone ? kBatchOfOneThread : kSharedBatch,
      [this](std::span<const gserver::OutputRows> batch) { collect(batch); }, place.device,
      place.pool);
  blank_ = blankOutputs(part_);
}

std::vector<Output> Predictor::run() {
  const auto running = lock_->toRun();
  outputs_ = blank_;
  evaluation_->start();
  outputs_ = blank_;  // a run that failed may have left a batch
  while (evaluation_->runBatch()) {
  }
  evaluation_->progress();
  for (int i = 0; const Output& output : outputs_) {
    const std::string& name = part_.output_layer_names(i++);
    if (!output.sequenceStarts.empty() || std::cmp_equal(output.rows, samples_->size())) continue;
    throw math::Error("layer \"{}\" makes {} rows of {}, so they belong to no row of the input",
                      name, output.rows, samples_->size());
  }
  return std::move(outputs_);
}

void Predictor::collect(std::span<const gserver::OutputRows> batch) {
  for (int i = 0; const gserver::OutputRows& rows : batch) {
    if (!rows.starts.empty()) {
      throw math::Error("layer \"{}\" gives sparse rows, but a prediction must be dense",
                        part_.output_layer_names(i));
    }
    outputs_[i++].append(rows);
  }
}

}  // namespace trainer
