#include "trainer/check_training.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>

#include "gserver/gradient_machine.h"
#include "math/error.h"

namespace trainer {
namespace {

using gserver::SlotKind;

constexpr int kUsers = 50;
constexpr int kTags = 37;
constexpr int kWords = 300;
constexpr int kPasses = 4;
constexpr int kBatches = 8;

// One sparse input has dense updates and the other row-sparse ones, as has the look-up.
constexpr const char* kConfig = R"(
  model_config {
    type: "nn"
    layers { name: "user" type: "data" size: 50 }
    layers { name: "tags" type: "data" size: 37 }
    layers { name: "words" type: "data" size: 300 }
    layers { name: "rating" type: "data" size: 1 }
    layers { name: "taste" type: "mixed" size: 8
             inputs { input_layer_name: "user" input_parameter_name: "users"
                      proj_conf { type: "table" name: "users" input_size: 50 output_size: 8 } } }
    layers { name: "hidden" type: "fc" size: 19 active_type: "tanh" bias_parameter_name: "bias"
             inputs { input_layer_name: "taste" input_parameter_name: "tastes" }
             inputs { input_layer_name: "tags" input_parameter_name: "tag_weights" }
             inputs { input_layer_name: "words" input_parameter_name: "word_weights" } }
    layers { name: "score" type: "fc" size: 1
             inputs { input_layer_name: "hidden" input_parameter_name: "scores" } }
    layers { name: "cost" type: "square_error" size: 1
             inputs { input_layer_name: "score" } inputs { input_layer_name: "rating" } }
    parameters { name: "users" size: 400 dims: [50, 8] initial_std: 0.2 sparse_update: true }
    parameters { name: "tastes" size: 152 dims: [8, 19] initial_std: 0.2 }
    parameters { name: "tag_weights" size: 703 dims: [37, 19] initial_std: 0.2 }
    parameters { name: "word_weights" size: 5700 dims: [300, 19] initial_std: 0.2
                 sparse_update: true }
    parameters { name: "bias" size: 19 dims: [1, 19] initial_std: 0.2 }
    parameters { name: "scores" size: 19 dims: [19, 1] initial_std: 0.2 }
    input_layer_names: ["user", "tags", "words", "rating"]
    output_layer_names: "cost"
  }
  opt_config { algorithm: "sgd" learning_method: "momentum" batch_size: 32 learning_rate: 0.003 }
)";

// The batches differ in size and density, and one has no non-zeros at all.
class TrialData final : public gserver::DataProvider {
 public:
  TrialData() {
    for (int index = 0; index < kBatches; ++index) {
      batches_.push_back(makeBatch(index + 1 == kBatches ? 11 : 32, (index + 5) % kBatches));
    }
  }

  const std::vector<gserver::SlotType>& slotTypes() const override { return types_; }
  void limitIds(std::vector<gserver::IdLimit> /*limits*/) override {}
  void startPass(int64_t /*batchSize*/, uint64_t /*shuffleSeed*/) override { first_ = end_ = 0; }
  int draw(int most) override {
    first_ = end_;
    end_ = std::min(first_ + most, kBatches);
    return end_ - first_;
  }
  void assemble(int drawn, gserver::Batch& batch) const override {
    batch = batches_[first_ + drawn];
  }
  std::optional<int64_t> passWeight() const override { return {}; }

 private:
  int below(int end) { return static_cast<int>(random_() % end); }

  void addSparseRow(gserver::BatchSlot& slot, int width, int mostEntries) {
    const int entries = below(mostEntries + 1);
    const int band = width / std::max(entries, 1);
    for (int entry = 0; entry < entries; ++entry) slot.ids.push_back(entry * band + below(band));
    slot.entryStarts.push_back(static_cast<int32_t>(slot.ids.size()));
  }

  gserver::Batch makeBatch(int samples, int mostEntries) {
    gserver::BatchSlot user;
    user.rows = samples;
    auto rating = user;
    auto tags = user;
    tags.entryStarts = {0};
    auto words = tags;
    for (int sample = 0; sample < samples; ++sample) {
      user.ids.push_back(below(kUsers));
      addSparseRow(tags, kTags, mostEntries);
      addSparseRow(words, kWords, mostEntries);
      rating.values.push_back(user.ids.back() % 2 == 0 ? 0.5F : 1.5F);
    }
    words.values.resize(words.ids.size());
    for (float& value : words.values) value = static_cast<float>(1 + below(8)) / 8;
    return {samples, samples, {user, tags, words, rating}};
  }

  const std::vector<gserver::SlotType> types_ = {{SlotKind::kIndex, kUsers},
                                                 {SlotKind::kSparseBinary, kTags},
                                                 {SlotKind::kSparseFloat, kWords},
                                                 {SlotKind::kDense, 1}};
  std::minstd_rand random_;
  std::vector<gserver::Batch> batches_;
  int first_ = 0;
  int end_ = 0;
};

std::vector<float> readAll(const gserver::StoredArray& array) {
  std::vector<float> values(array.size());
  array.read(0, values);
  return values;
}

}  // namespace

TrialResult runTrial(math::Device& device, math::ThreadPool& pool) {
  paddle::TrainerConfig config;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowPartialMessage(true);
  if (!parser.ParseFromString(kConfig, &config)) throw std::logic_error("the trial's config");

  TrialData data;
  gserver::GradientMachine machine(config, device, pool, &data, nullptr, {});
  TrialResult result;
  for (int index = 0; index < machine.model().parameters_size(); ++index) {
    machine.randomize(index);
    result.parameters.push_back(
        {machine.model().parameters(index).name(), readAll(machine.values(index)), {}});
  }
  machine.startTraining();
  for (int pass = 0; pass < kPasses; ++pass) {
    machine.startTrainPass(pass);
    while (machine.trainBatch()) {
    }
    result.passCosts.push_back(machine.finishTrainPass().averageCost());
  }
  for (int index = 0; auto& parameter : result.parameters) {
    parameter.after = readAll(machine.shownValues(index++));
  }
  if (!(result.passCosts.back() < result.passCosts.front())) {
    throw math::Error("the cost did not fall: it went from {:g} to {:g}", result.passCosts.front(),
                      result.passCosts.back());
  }
  return result;
}

void compareTrials(const TrialResult& result, const TrialResult& onCpu, math::Precision precision) {
  const double tolerance = precision == math::Precision::kFloat32 ? 1e-3 : 5e-2;
  for (size_t pass = 0; pass < onCpu.passCosts.size(); ++pass) {
    const double expected = onCpu.passCosts[pass];
    if (!(std::abs(result.passCosts[pass] - expected) <= tolerance * expected)) {
      throw math::Error("pass {} costs {:g}, and {:g} on the CPU", pass, result.passCosts[pass],
                        expected);
    }
  }
  for (size_t index = 0; index < onCpu.parameters.size(); ++index) {
    const auto& [name, before, expected] = onCpu.parameters[index];
    const auto& values = result.parameters[index].after;
    float largestUpdate = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      largestUpdate = std::max(largestUpdate, std::abs(expected[i] - before[i]));
    }
    for (size_t i = 0; i < expected.size(); ++i) {
      if (!(std::abs(values[i] - expected[i]) <= tolerance * largestUpdate)) {
        throw math::Error("{}[{}] is {:g}, and {:g} on the CPU", name, i, values[i], expected[i]);
      }
    }
  }
}

}  // namespace trainer
