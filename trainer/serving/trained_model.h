#pragma once

#include <span>
#include <string>
#include <vector>

#include "gserver/features/feature_set.h"
#include "gserver/gradient_machine.h"

namespace trainer {

// A machine with the features that feed it, during training or after it.
struct TrainedModel {
  static constexpr int64_t kBatchSize = 1024;

  struct Rows {
    int64_t width = 0;
    std::vector<float> values;
  };

  gserver::GradientMachine& machine;
  const gserver::FeatureSet& features;
  const paddle::ServingConfig& serving;
  math::Device& device;
  gserver::ReadOptions read;

  // What the config names; or else what its cost layers take for the prediction.
  std::vector<std::string> predictionLayers() const;
  // A layer's row for each pair.
  Rows rowsOf(const std::string& layer, std::span<const gserver::UserItem> pairs) const;
  // The same for users or items on their own.
  Rows rowsOf(const std::string& layer, gserver::Entity entity,
              std::span<const int32_t> numbers) const;
  // The users or items that training rows or side tables tell of.
  std::vector<int32_t> described(gserver::Entity entity) const;
};

}  // namespace trainer
