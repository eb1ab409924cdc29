#include "gserver/routines.h"

#include <cmath>

#include "math/error.h"

namespace gserver {

Tally::Tally(const Network& network) {
  for (const auto& evaluator : network.evaluators()) {
    statistics_.push_back(evaluator->newStatistic());
  }
}

void Tally::add(const BatchResults& results, double cost) {
  ++summary_.batches;
  summary_.samples += results.weight();
  summary_.cost += cost;
  for (const auto& statistic : statistics_) statistic->add(results);
}

Summary Tally::summary() {
  Summary summary = summary_;
  for (const auto& statistic : statistics_) {
    const auto [text, metrics] = statistic->read();
    summary.evaluators += text + ' ';
    summary.metrics.insert(summary.metrics.end(), metrics.begin(), metrics.end());
  }
  return summary;
}

void Tally::transfer(StateArchive& archive) {
  archive(summary_.batches, summary_.samples, summary_.cost);
  StateArchive::require(summary_.batches >= 0 && summary_.samples >= 0);
  for (const auto& statistic : statistics_) archive(*statistic);
}

void Training::transfer(StateArchive& archive) {
  archive(pass_, period_);
  if (inspector_ != nullptr && archive.restores()) inspector_->startPass(batches());
}

void Training::startPass(int passId) {
  passId_ = passId;
  if (inspector_ != nullptr) inspector_->startPass();
  pass_ = Tally(network_);
  period_ = Tally(network_);
}

std::vector<math::Wave> Training::record(Layout& layout, const ResultRing& results) {
  Step step(layout, results, /*isTraining=*/true);
  network_.forward(step);
  if (inspector_ != nullptr) {
    inspector_->recordBackwardAndUpdate(step, optimizer_);
  } else {
    network_.backward(step);
    optimizer_.record(step);
  }
  return step.finish();
}

void Training::consume(const BatchResults& results) {
  network_.inspect(results);
  const double cost = network_.cost(results);
  if (!std::isfinite(cost)) {
    throw math::Error(
        "training diverged in pass {}, batch {}: the cost is {}. Try a lower learning_rate or a "
        "gradient_clipping_threshold, and check the scale of the inputs",
        passId_, pass_.batches() + 1, cost);
  }
  if (inspector_ != nullptr) inspector_->consume(results);
  pass_.add(results, cost);
  period_.add(results, cost);
}

std::vector<math::Wave> Testing::record(Layout& layout, const ResultRing& results) {
  Step step(layout, results, /*isTraining=*/false);
  network_.forward(step);
  return step.finish();
}

void Testing::consume(const BatchResults& results) {
  network_.inspect(results);
  const double cost = network_.cost(results);
  if (!std::isfinite(cost)) {
    throw math::Error(
        "the cost of test batch {} is {}: the model has diverged, or an input is "
        "outside what its layers can take",
        tally_.batches() + 1, cost);
  }
  tally_.add(results, cost);
  if (predictions_) network_.deliverPredictions(results, predictions_);
}

}  // namespace gserver
