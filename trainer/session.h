#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "gserver/data/open_provider.h"
#include "gserver/features/table_data.h"
#include "gserver/gradient_machine.h"
#include "trainer/job_config.h"
#include "trainer/options.h"
#include "trainer/processors.h"

namespace trainer {

// What the jobs that run a config need: the config, a device, data and a machine. They come in
// steps, so that a job can refuse a bad path before it pays for the later ones.
class Session {
 public:
  // Reads the config and opens the device. Without --config, `findModel` is asked for the model
  // whose stored config is to be used.
  Session(const Options& options, const std::function<Path(const Locations&)>& findModel);

  const JobConfig& config() const { return config_; }
  Locations locations() const { return {options_, config_.proto}; }
  const Processors& processors() const { return *processors_; }
  math::Communicator& ranks() const { return *options_.ranks; }

  // Starts the data sources. Tables are read, and the config gets the sizes that follow from them.
  // `model`, which may be null, is the one that will be loaded: its vocabularies are kept, and gain
  // the new ids if `mayGrow`.
  void openData(const StoredModel* model, bool mayGrow);
  const gserver::Providers& data() const { return data_; }
  // Null unless the config declares tables.
  const gserver::TableData* tables() const { return tables_.get(); }

  // For a job that builds a machine of its own, in place of `start`.
  gserver::MachineOptions machineOptions() const;
  // `trainData` stands for the training data, and must outlive the session.
  gserver::GradientMachine& start(gserver::MachineOptions options,
                                  gserver::DataProvider* trainData);

  // Each runs that part of the data and returns its figures. `afterBatch` is given the count of
  // batches so far. An empty set, or a cost that is not finite, is an Error.
  gserver::Summary test(const std::function<void(int64_t)>& afterBatch = {});
  gserver::Summary validate();
  // Null if there is no validation data.
  gserver::Evaluation* validation() { return validation_.get(); }

 private:
  bool testsOnly() const { return options_.job == Job::kTest; }
  void requireSame(std::string_view bytes, const char* what, const char* remedy) const;
  void requireSameConfig() const;
  void requireData() const;
  void openTables(const StoredModel* model, bool mayGrow);
  gserver::Summary withRanking(gserver::Summary summary, gserver::DataPart part) const;

  const Options& options_;
  JobConfig config_;
  std::optional<Processors> processors_;
  std::shared_ptr<gserver::ProviderChannel> earlyChannel_;  // until the data is opened
  std::unique_ptr<gserver::TableData> tables_;
  gserver::Providers data_;
  std::unique_ptr<gserver::GradientMachine> machine_;
  std::unique_ptr<gserver::Evaluation> validation_;
};

}  // namespace trainer
