#include "trainer/serving/serving_jobs.h"

#include "math/error.h"
#include "trainer/checkpoint/stored_model.h"
#include "trainer/job_config.h"
#include "trainer/processors.h"
#include "trainer/serving/commands.h"

namespace trainer {

void runServingJob(const Options& options) {
  const ServingFlags flags = servingFlags(options.job);
  const StoredModel stored(flags.model, options.pythonBin);
  const paddle::TrainerConfig config = stored.config();
  if (!config.has_tables()) {
    throw math::Error(
        "{} was trained through a Python provider, so it knows no columns or ids; predict with "
        "paddle train --job=test --init_model_path=... --predict_output_dir=...",
        stored.path().string());
  }
  const gserver::FeatureSet features = featuresOf(stored);
  CsvWriter csv(flags.output);
  const Processors processors(options.device);
  gserver::MachineOptions machineOptions;
  machineOptions.seed = options.seed;
  machineOptions.prefersSparseLibrary = options.useCusparse;
  gserver::GradientMachine machine(config, *processors.device, *processors.pool, nullptr, nullptr,
                                   machineOptions);
  stored.loadInto(machine, options.load);

  const auto write = options.job == Job::kPredict     ? writePredictions
                     : options.job == Job::kRecommend ? writeRecommendations
                                                      : writeEmbeddings;
  write({machine,
         features,
         config.serving(),
         *processors.device,
         {*processors.pool, options.pythonBin}},
        flags, csv);
  csv.finish();
}

}  // namespace trainer
