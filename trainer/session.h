#pragma once

#include <functional>
#include <memory>

#include "gserver/data/open_provider.h"
#include "gserver/gradient_machine.h"
#include "trainer/job_config.h"
#include "trainer/options.h"
#include "trainer/processors.h"

namespace trainer {

// What training and testing both need: a config, a device, data and a machine.
class Session {
 public:
  // Reads the config and opens the device. Without --config, `findModel` is asked for the folder
  // whose stored config is to be used.
  Session(const Options& options, const std::function<Path(const Locations&)>& findModel);

  const JobConfig& config() const { return config_; }
  Locations locations() const { return {options_, config_.proto}; }

  // Starts the data sources and builds the machine. It is a second step, so that a job can refuse
  // a bad path before it pays for these.
  gserver::GradientMachine& start(gserver::PredictionSink predictions = {});
  const gserver::Providers& data() const { return data_; }

 private:
  void openDevice();

  const Options& options_;
  JobConfig config_;
  std::optional<Processors> processors_;
  gserver::Providers data_;
  std::unique_ptr<gserver::GradientMachine> machine_;
};

// Runs the test set and returns its figures. `afterBatch` is given the count of batches so far.
// An empty test set, or a cost that is not finite, is an Error.
gserver::Summary runTest(gserver::GradientMachine& machine,
                         const std::function<void(int64_t)>& afterBatch = {});

}  // namespace trainer
