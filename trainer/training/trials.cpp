#include "trainer/training/trials.h"

#include <fmt/core.h>
#include <glog/logging.h>

namespace trainer {
namespace {

constexpr const char* kTest = "test";
constexpr const char* kValidation = "validation";

}  // namespace

std::string figuresText(const gserver::Summary& summary) {
  return fmt::format("cost={:g} Eval: {}", summary.averageCost(), summary.evaluators);
}

void Trials::test(Moment moment, int64_t step) {
  if (!session_.data().test) return;
  const gserver::Summary summary = runWhole([&] { return session_.test(); });
  LOG(INFO) << fmt::format(" Test samples={} {}", summary.samples, figuresText(summary));
  folder_.record(kTest, moment, step, summary);
  capacities_[kTest] = machine_.test().capacities();
}

gserver::Summary Trials::validate(Moment moment, int64_t step) {
  gserver::Summary summary = runWhole([&] { return session_.validate(); });
  LOG(INFO) << fmt::format(" Validation pass={} batch={} samples={} {}", moment.pass,
                           moment.batches, summary.samples, figuresText(summary));
  folder_.record(kValidation, moment, step, summary);
  capacities_[kValidation] = session_.validation()->capacities();
  return summary;
}

void Trials::restore(const Manifest::Capacities& capacities) {
  capacities_ = capacities;
  if (session_.data().test && capacities.contains(kTest)) {
    machine_.test().reserve(capacities.at(kTest));
  }
  if (session_.data().validation && capacities.contains(kValidation)) {
    session_.validation()->reserve(capacities.at(kValidation));
  }
}

void Trials::continueResults(const StoredModel* earlier) const {
  const bool isKnown = earlier != nullptr && earlier->manifest() && earlier->manifest()->run;
  continueResultsAt(isKnown ? earlier->manifest()->run->resultBytes
                            : gserver::ResultFile::Lengths());
}

// One that is cut short leaves no text behind, since a resumed job runs it again.
gserver::Summary Trials::runWhole(const std::function<gserver::Summary()>& trial) const {
  machine_.settle();  // the training's own text comes first
  const auto before = gserver::ResultFile::lengthsOf(machine_.model());
  try {
    return trial();
  } catch (...) {
    continueResultsAt(before);
    throw;
  }
}

void Trials::continueResultsAt(const gserver::ResultFile::Lengths& lengths) const {
  if (session_.ranks().rank() == 0) gserver::ResultFile::continueAt(machine_.model(), lengths);
}

}  // namespace trainer
