#pragma once

#include <memory>
#include <optional>

#include "gserver/gradient_machine.h"
#include "trainer/held_batches.h"
#include "trainer/options.h"

namespace trainer {

// --average_test_period: runs the last --log_period training batches of each period through the
// averaged parameters, before they are trained on.
class AverageTest {
 public:
  // The machine must train on `data`.
  AverageTest(gserver::GradientMachine& machine, Lookahead& data, const Options& options)
      : machine_(machine),
        data_(data),
        period_(options.averageTestPeriod),
        length_(options.logPeriod),
        batch_(data),
        evaluation_(machine.evaluate(batch_)) {}

  // `number` counts from 1 in each pass. Returns the figures once a period's are complete.
  std::optional<gserver::Summary> beforeBatch(int64_t number) {
    const int64_t following = (period_ - number % period_) % period_;
    if (following >= length_ || data_.peek() == nullptr) return std::nullopt;
    batch_.held() = *data_.peek();
    if (following == length_ - 1) evaluation_->start();
    machine_.settle();
    evaluation_->runBatch();
    if (following > 0) return std::nullopt;
    return evaluation_->progress();
  }

 private:
  gserver::GradientMachine& machine_;
  Lookahead& data_;
  int period_;
  int length_;
  RepeatedBatch batch_;
  std::unique_ptr<gserver::Evaluation> evaluation_;
};

}  // namespace trainer
