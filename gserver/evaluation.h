#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/metrics.h"
#include "gserver/predictions.h"
#include "gserver/repeats/row_merging.h"

namespace paddle {
class ModelConfig;
}
namespace math {
class Device;
class ThreadPool;
}  // namespace math

namespace gserver {

class ParameterSet;

// Runs a network forward over one source of data. GradientMachine::evaluate makes it.
class Evaluation {
 public:
  struct Setup {
    paddle::ModelConfig& model;  // it is completed, and must outlive the evaluation
    ParameterSet& parameters;
    math::Device& device;
    math::ThreadPool& pool;
    DataProvider& data;
    int64_t batchSize;
    uint64_t seed;
    PredictionSink predictions;
    bool prefersSparseLibrary;
    bool carriesStates;
    RowMerging rowMerging;
    std::function<void()> settle;  // brings the parameters up to date
  };

  explicit Evaluation(Setup setup);
  ~Evaluation();

  // It may interrupt a training pass.
  void start();
  // Instead: goes on with the figures of one that has the same evaluators.
  void continueFrom(Evaluation& other);
  // Returns false, having run nothing, at the end of the data.
  bool runBatch();
  // The pass so far. It hands any pending outputs to the prediction sink.
  Summary progress();
  // All three.
  Summary run();

  // As a BatchRunner's: a resumed job needs them for figures that round as they would have.
  const std::vector<int64_t>& capacities() const;
  void reserve(const std::vector<int64_t>& capacities);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gserver
