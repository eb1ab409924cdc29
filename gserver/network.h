#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gserver/evaluators/evaluator.h"
#include "gserver/layer.h"
#include "gserver/network_parts.h"
#include "gserver/predictions.h"

namespace paddle {
class LayerConfig;
}

namespace gserver {

// A model's layers and evaluators, built for one source of data and one purpose.
class Network {
 public:
  enum class Purpose : uint8_t { kTraining, kTesting, kPredicting };

  // Completes `model`, and tells the provider which ids the layers can take.
  Network(paddle::ModelConfig& model, ParameterSet& parameters, DataProvider& provider,
          int64_t batchSize, Purpose purpose, const math::DeviceTraits& device,
          bool prefersSparseLibrary);

  Schema& schema() { return parts_.schema; }
  const Schema& schema() const { return parts_.schema; }
  const RowGradients& rowGradients() const { return parts_.rowGradients; }
  const std::vector<std::unique_ptr<Evaluator>>& evaluators() const { return evaluators_; }

  void plan(BatchPlan& plan) const;
  // Also leaves the results that the cost, the evaluators and the predictions need.
  void forward(Step& step);
  void backward(Step& step);

  // The sum of all values of all output layers; 0 when predicting.
  double cost(const BatchResults& results) const;
  void deliverPredictions(const BatchResults& results, const PredictionSink& sink) const;

 private:
  struct Stage {
    std::string origin;
    std::unique_ptr<Layer> layer;
    bool runsBackward;
  };
  struct Output {
    const Signal* signal;
    Result result;
  };

  void declareSlots(const paddle::ModelConfig& model, const DataProvider& provider);
  void addLayer(const paddle::ModelConfig& model, paddle::LayerConfig& config,
                const std::string& origin);
  void addOutput(const std::string& name);

  NetworkParts parts_;
  Purpose purpose_;
  bool prefersSparseLibrary_;
  std::vector<Stage> stages_;
  std::vector<Output> outputs_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
};

}  // namespace gserver
