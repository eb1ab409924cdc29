#include "tests/gserver/harness.h"

#include <google/protobuf/text_format.h>

#include <random>

namespace tests {

Batch randomBatch(const std::vector<SlotType>& types, int samples, int seed, int longest) {
  std::mt19937 random(seed);
  const auto below = [&](int64_t end) { return static_cast<int32_t>(random() % end); };
  const auto randomStarts = [&](int count, int most) {
    std::vector<int32_t> starts = {0};
    for (int i = 0; i < count; ++i) starts.push_back(starts.back() + below(most + 1));
    return starts;
  };
  const auto starts = randomStarts(samples, longest);
  const auto subStarts = randomStarts(starts.back(), longest);

  Batch batch{samples, samples, {}};
  for (const SlotType& type : types) {
    gserver::BatchSlot& slot = batch.slots.emplace_back();
    if (type.level == SequenceLevel::kSequence) slot.starts = starts;
    if (type.level == SequenceLevel::kNested) {
      slot.firstSubs = starts;
      slot.subStarts = subStarts;
      for (const int32_t sub : starts) slot.starts.push_back(subStarts[sub]);
    }
    slot.rows = slot.starts.empty() ? samples : slot.starts.back();
    if (type.isSparse()) slot.entryStarts = randomStarts(slot.rows, longest);
    const bool isDense = type.kind == SlotKind::kDense;
    slot.ids.resize(isDense ? 0 : type.isSparse() ? slot.entryStarts.back() : slot.rows);
    std::ranges::generate(slot.ids, [&] { return below(type.dim); });
    if (isDense) slot.values.resize(slot.rows * type.dim);
    if (type.kind == SlotKind::kSparseFloat) slot.values.resize(slot.ids.size());
    std::ranges::generate(slot.values,
                          [&] { return 0.2F + static_cast<float>(below(800)) / 1000; });
  }
  return batch;
}

Harness::Harness(math::Device& device, math::ThreadPool& pool, const Setup& setup)
    : trainData(setup.slots), testData(setup.slots) {
  paddle::TrainerConfig config;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowPartialMessage(true);
  const std::string text = "model_config {" + setup.model + "} opt_config {" + setup.settings + "}";
  if (!parser.ParseFromString(text, &config)) throw std::invalid_argument("bad config: " + text);
  gserver::MachineOptions options = setup.options;
  options.ranks = setup.ranks;
  if (setup.predicts) {
    options.predictions = [this](std::span<const gserver::OutputRows> layers) {
      predictions.insert(predictions.end(), layers[0].values.begin(), layers[0].values.end());
      for (const int32_t id : layers[0].ids) predictions.push_back(static_cast<float>(id));
    };
  }
  machine = std::make_unique<gserver::GradientMachine>(config, device, pool, &trainData, &testData,
                                                       options);
  for (int i = 0; i < machine->model().parameters_size(); ++i) machine->randomize(i);
  machine->startTraining();
}

Values Harness::values() {
  machine->settle();
  Values all;
  for (int i = 0; i < machine->model().parameters_size(); ++i) {
    auto& values = all[machine->model().parameters(i).name()];
    values.resize(machine->shownValues(i).size());
    machine->shownValues(i).read(0, values);
  }
  return all;
}

void Harness::setValues(const Values& values) {
  for (int i = 0; i < machine->model().parameters_size(); ++i) {
    machine->values(i).write(0, values.at(machine->model().parameters(i).name()));
  }
}

void Harness::continueFrom(Harness& other) {
  setValues(other.values());
  const auto saved = other.machine->stateArrays();
  for (size_t i = 0; i < saved.size(); ++i) {
    std::vector<float> bits(saved[i].array.size());
    saved[i].array.read(0, bits);
    machine->stateArrays()[i].array.write(0, bits);
  }
  machine->restoreCounters(other.machine->stateCounters());
  passes_ = other.passes_;
}

gserver::Summary Harness::train(std::vector<Batch> batches) {
  trainData.batches = std::move(batches);
  machine->startTrainPass(passes_++);
  while (machine->trainBatch()) {
  }
  return machine->finishTrainPass();
}

gserver::Summary Harness::test(std::vector<Batch> batches) {
  testData.batches = std::move(batches);
  machine->test().start();
  while (machine->test().runBatch()) {
  }
  return machine->test().progress();
}

void expectNear(const Values& got, const Values& wanted, float tolerance) {
  ASSERT_EQ(got.size(), wanted.size());
  for (const auto& [name, values] : wanted) {
    EXPECT_THAT(got.at(name), testing::Pointwise(testing::FloatNear(tolerance), values)) << name;
  }
}

}  // namespace tests
