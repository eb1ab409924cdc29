#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "binding/fed_batch.h"
#include "binding/runtime.h"
#include "gserver/metrics.h"

namespace gserver {
class GradientMachine;
struct OutputRows;
}  // namespace gserver

namespace binding {

// A layer's rows: see gserver::OutputRows. Sparse ones are written out in full.
struct LayerRows {
  explicit LayerRows(const gserver::OutputRows& given);

  int64_t rows;
  int64_t width;
  bool holdsIds;
  std::vector<float> values;
  std::vector<int32_t> ids;
  std::vector<int32_t> sequenceStarts;
  std::vector<int32_t> subSequenceStarts;
  std::vector<float> scores;
};

// The layers that `outputs` need, of a serialised ModelConfig.
std::vector<std::string> layersFor(const std::string& model,
                                   const std::vector<std::string>& outputs);

// A GradientMachine that a script feeds. Callers hold the runtime's turn.
class Machine {
 public:
  enum class Purpose : uint8_t { kTrain, kTest, kPredict };

  // `config` is a serialised TrainerConfig. One that trains can also test. The parameters are
  // zeros.
  Machine(std::shared_ptr<Runtime> runtime, const std::string& config,
          const gserver::SampleLayout& layout, Purpose purpose);
  ~Machine();

  Runtime& runtime() const { return *runtime_; }
  std::shared_ptr<Runtime> sharedRuntime() const { return runtime_; }

  // With `asSaved`, all rows are up to date, and averaged if averaging is on.
  void read(const std::string& parameter, std::span<float> values, bool asSaved);
  void write(const std::string& parameter, std::span<const float> values);
  void randomize();
  void load(const std::string& path, const std::string& pythonBin);

  FedBatch& data(bool forTraining) { return forTraining ? trainData_ : testData_; }

  // Once the values are written.
  void startTraining();
  // Instead, for a machine that goes on where another with the same parameters stands.
  void takeOver(Machine& other);
  void startPass(int passId);
  // Runs the fed batch up to its update, unless that has been done.
  void pause();
  void train();
  gserver::Summary finishPass();
  // Of the latest training batch.
  double cost();
  gserver::Summary batchSummary();
  LayerRows output(const std::string& layer);
  void readGradient(const std::string& parameter, std::span<float> gradient);

  void startTest();
  void test();
  gserver::Summary finishTest();
  std::vector<LayerRows> predict();

 private:
  int indexOf(const std::string& parameter, size_t size) const;

  std::shared_ptr<Runtime> runtime_;
  FedBatch trainData_, testData_;
  bool trains_;
  std::vector<LayerRows> predictions_;
  std::unique_ptr<gserver::GradientMachine> machine_;
  int passId_ = 0;
  int64_t batchesInPass_ = 0;
  bool hasTrained_ = false;
};

}  // namespace binding
