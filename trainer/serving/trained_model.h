#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gserver/features/feature_set.h"
#include "trainer/serving/predictor.h"

namespace trainer {

using Names = std::vector<std::string>;

// A machine with the features that feed it, during training or after it, for one thread at a time.
// It keeps the networks that it has built.
class TrainedModel {
 public:
  // A model that was trained through a provider has no `features`. `lock` is for those that share
  // the machine.
  TrainedModel(gserver::GradientMachine& machine, std::optional<gserver::FeatureSet> features,
               const paddle::ServingConfig& serving, math::Device& device, math::ThreadPool& pool,
               std::shared_ptr<NetworksLock> lock = std::make_shared<NetworksLock>())
      : place_{machine, device, pool, std::move(lock)},
        features_(std::move(features)),
        serving_(serving) {}

  gserver::GradientMachine& machine() const { return place_.machine; }
  math::Device& device() const { return place_.device; }
  math::ThreadPool& pool() const { return place_.pool; }
  const paddle::ServingConfig& serving() const { return serving_; }
  // For all that follows but the first, there must be features.
  const gserver::FeatureSet& features() const { return features_.value(); }

  // The columns have been checked.
  std::vector<Output> predict(const Names& layers, Columns columns, RowRange rows);
  std::vector<Output> predict(const Names& layers, const gserver::ParsedFiles& files,
                              std::span<const FeatureSamples::BlockRows> blocks);
  // A layer's row for each pair.
  Output rowsOf(const std::string& layer, std::span<const gserver::UserItem> pairs);
  // The same for users or items on their own.
  Output rowsOf(const std::string& layer, gserver::Entity entity, std::span<const int32_t> numbers);

 private:
  struct Part {
    paddle::ModelConfig config;
    Names inputs;
    std::vector<gserver::FeatureSources> sources;  // by input
    // By the inputs' types, which follow from the request if there are no features.
    std::map<std::vector<int>, std::unique_ptr<Predictor>> predictors;
  };

  Part& partFor(const Names& layers);
  Predictor& featurePredictor(const Names& layers);
  std::vector<Output> predictInputs(Part& part, Columns columns, RowRange rows);

  Predictor::Place place_;
  std::optional<gserver::FeatureSet> features_;
  const paddle::ServingConfig& serving_;
  std::map<Names, Part> parts_;
};

// What the config names; or else what its cost layers take for the prediction.
Names predictionLayers(const paddle::ModelConfig& model, const paddle::ServingConfig& serving);

}  // namespace trainer
