#pragma once

#include <functional>
#include <string>

#include "gserver/evaluators/result_file.h"
#include "trainer/training/run_folder.h"

namespace trainer {

// As the lines of tests end.
std::string figuresText(const gserver::Summary& summary);

// A run's tests and validations, each with its line in the log and in the metrics.
class Trials {
 public:
  Trials(Session& session, gserver::GradientMachine& machine, RunFolder& folder)
      : session_(session), machine_(machine), folder_(folder) {}

  // `moment` is that of the parameters which the machine holds. Without test data it does nothing.
  void test(Moment moment, int64_t step);
  gserver::Summary validate(Moment moment, int64_t step);

  // As the last whole ones left them. They decide how later figures are rounded.
  const Manifest::Capacities& capacities() const { return capacities_; }
  void restore(const Manifest::Capacities& capacities);

  // For a job that goes on with a run: its evaluators' files keep what they held when `earlier` was
  // saved, or everything if that is null or does not say.
  void continueResults(const StoredModel* earlier) const;

 private:
  gserver::Summary runWhole(const std::function<gserver::Summary()>& trial) const;
  void continueResultsAt(const gserver::ResultFile::Lengths& lengths) const;

  Session& session_;
  gserver::GradientMachine& machine_;
  RunFolder& folder_;
  Manifest::Capacities capacities_;
};

}  // namespace trainer
