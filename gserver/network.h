#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gserver/engine/layer_stack.h"
#include "gserver/evaluators/evaluator.h"
#include "gserver/network_parts.h"
#include "gserver/predicted_output.h"
#include "gserver/repeats/repeated_rows.h"

namespace gserver {

// A model's layers and evaluators, built for one source of data and one purpose.
class Network {
 public:
  enum class Purpose : uint8_t { kTraining, kTesting, kPredicting };

  // Completes `model`, and tells the provider which ids the layers can take.
  Network(paddle::ModelConfig& model, ParameterSet& parameters, DataProvider& provider,
          int64_t batchSize, Purpose purpose, const math::DeviceTraits& device,
          bool prefersSparseLibrary, bool carriesStates = false,
          RowMerging merging = RowMerging::kWhereItPays);
  ~Network();

  Schema& schema() { return parts_.schema; }
  const Schema& schema() const { return parts_.schema; }
  // What is left for the optimizer to gather.
  const RowGradients& rowGradients() const;
  const std::vector<std::unique_ptr<Evaluator>>& evaluators() const { return evaluators_; }

  void plan(BatchPlan& plan) const;
  // Also leaves the results that the cost, the evaluators and the predictions need.
  void forward(Step& step);
  // `beforeLayer` sees each output of the top level once its gradient is complete, and unclipped.
  void backward(Step& step, const LayerStack::Visitor& beforeLayer = {});
  // Null unless it is a layer of the top level, and fed if it is data. Call it before any batch
  // runs, and only for what will be read: a layer with merged rows gains a gather.
  const Signal* outputOf(const std::string& layer);
  std::vector<HeldRows> heldRows(const std::string& layer, const BatchPlan& plan) const {
    return repeatedRows_.heldRows(layer, plan);
  }
  const std::map<std::string, Signal*>& outputs() const { return parts_.outputs; }

  // See Layer.
  void inspect(const BatchResults& results);
  void finishTrainingPass();

  // The sum of all values of all output layers; 0 when predicting.
  double cost(const BatchResults& results) const;
  void deliverPredictions(const BatchResults& results, const PredictionSink& sink) const;

 private:
  struct Output {
    const Signal* signal;
    Result result;
    double offset = 0;  // added for each row
  };

  void declareSlots(const paddle::ModelConfig& model, const DataProvider& provider);
  void addOutput(const std::string& name);

  NetworkParts parts_;
  std::unique_ptr<Sharing> sharing_;  // null on one rank
  Purpose purpose_;
  bool prefersSparseLibrary_;
  LayerStack layers_;
  RepeatedRows repeatedRows_{parts_, layers_};
  std::vector<Output> outputs_;
  std::vector<PredictedOutput> predicted_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
};

}  // namespace gserver
