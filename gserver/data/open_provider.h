#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/data/provider_channel.h"
#include "gserver/data/sample_layout.h"
#include "math/cluster/communicator.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {

struct Providers {
  std::unique_ptr<DataProvider> train;  // null if not asked for, or not in the config
  std::unique_ptr<DataProvider> test;
  // From validation_data_config, or else held out of `train` if the config has a `selection`.
  std::unique_ptr<DataProvider> validation;
};

struct ProviderOptions {
  std::string pythonBin = "python3";
  bool testOnly = false;  // opens no training source, and never shuffles
  uint64_t seed = 0;      // chooses the held-out samples
  math::Communicator* ranks = &math::Communicator::alone();
  bool dividesFiles = true;  // among the ranks; otherwise only rank 0 runs the provider
  std::shared_ptr<ProviderChannel> channel = {};  // if its child has already been started
};

// The share of the training data that the config's `selection` holds out, unless it names
// validation data. Throws an Error if it is out of range.
double heldOutFraction(const paddle::TrainerConfig& config);

// From the JSON of a Python `Encoder.layout`, and its slots' names.
SampleLayout parseLayout(const std::string& layout, const std::vector<std::string>& names);

// Starts the config's data sources. `model_config.input_layer_names` must be filled in.
Providers openProviders(const paddle::TrainerConfig& config, const ProviderOptions& options);

}  // namespace gserver
