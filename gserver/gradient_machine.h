#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/evaluation.h"
#include "gserver/inspection.h"
#include "gserver/metrics.h"
#include "gserver/parameters/sparse_pattern.h"
#include "gserver/parameters/stored_array.h"
#include "gserver/predictions.h"
#include "math/device.h"
#include "math/thread_pool.h"
#include "proto/TrainerConfig.pb.h"

namespace gserver {

class WatchedTraining;

struct MachineOptions {
  uint64_t seed = 1;
  // If set, it receives the outputs of each test batch, in order, and test costs count as 0.
  PredictionSink predictions;
  // Sparse products, forward and backward, go to cuSPARSE wherever it can take them.
  bool prefersSparseLibrary = false;
  // Recurrent layers begin each batch in the state in which the last one left them.
  bool carriesStates = false;
  RowMerging rowMerging = RowMerging::kWhereItPays;
  InspectionOptions inspection = {};
  // For `watched`. The training data must then give one batch in a draw.
  bool isWatched = false;
  // If there are several, they share each batch and shard the tables. All must then make the same
  // calls, and all get the whole job's figures and predictions. It must outlive the machine.
  math::Communicator* ranks = nullptr;
};

// Trains and tests a network on one device. A batch is only enqueued by the call that runs it;
// the calls that return figures or values wait for it.
class GradientMachine {
 public:
  // Checks the network against the data, and allocates its parameters as zeros. Either provider
  // may be null. The device, the pool and the providers must outlive the machine.
  GradientMachine(const paddle::TrainerConfig& config, math::Device& device, math::ThreadPool& pool,
                  DataProvider* trainData, DataProvider* testData, MachineOptions options);
  ~GradientMachine();

  // The model, with every size and parameter that the config left out. Parameters are numbered
  // by their place in it.
  const paddle::ModelConfig& model() const;

  // Draws a parameter's initial values. They depend on the seed and its name, not on the device.
  void randomize(int parameter);
  // Where a parameter's values are loaded.
  StoredArray values(int parameter);
  // Null unless the parameter has `is_sparse`. Its values are then those of the pattern's entries.
  SparsePattern* pattern(int parameter);
  // What tests use and what is saved: the average, if there is one. Call `settle` first.
  StoredArray shownValues(int parameter);
  // Call once the parameters are drawn or loaded, before any state is restored. It prunes.
  void startTraining();

  // The rest of the training state; read it after `settle` or `passState`, and restore both
  // parts together.
  std::vector<StateArray> stateArrays();
  std::map<std::string, int64_t> stateCounters() const;
  void restoreCounters(const std::map<std::string, int64_t>& counters);

  void startTrainPass(int passId);
  // The place in the data, the figures so far and the carried states. It waits, but doesn't settle.
  std::string passState();
  // In place of `startTrainPass`, once the arrays and counters are restored.
  void resumeTrainPass(int passId, std::string state);
  // Runs forward, backward and the update. Returns false, having run nothing, at the pass's end.
  bool trainBatch();
  // For a watched machine: runs the next batch up to its update, which `trainBatch` then makes.
  void pauseInBatch();
  // Waits for the latest batch.
  const WatchedTraining& watched();
  // Settles, and returns the whole pass.
  Summary finishTrainPass();
  // The pass so far, and the batches since the last call of this function in the pass.
  // If a cost was not finite, these and `settle` throw an Error that names the pass and batch.
  std::pair<Summary, Summary> trainProgress();
  // What the options asked to see of the latest batch. `withValues` needs its gradients to be due.
  Inspection inspect(bool withValues);
  // The samples of this pass that have been enqueued. It never waits.
  int64_t samplesEnqueued() const;

  // Pays the decay that rows owe and brings the shown values up to date.
  void settle();

  // The test data's. Only a machine that was given test data has it.
  Evaluation& test();
  // The same for further data. It must outlive the result, and the machine must too.
  std::unique_ptr<Evaluation> evaluate(DataProvider& data);
  // Runs a part of the model (see partFor), which must outlive the result, and hands its outputs'
  // rows to `sink`. The data's slots are the part's inputs. `device` is the machine's or, if that
  // is the CPU, any CPU device: parts then run side by side, though none while another is built.
  std::unique_ptr<Evaluation> predict(paddle::ModelConfig& part, DataProvider& data,
                                      int64_t batchSize, PredictionSink sink, math::Device& device,
                                      math::ThreadPool& pool);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gserver
