// A step is recorded once and replayed, so anything that it froze, and any padding that leaked,
// shows as a difference between histories or between devices.
#include "tests/gserver/harness.h"

namespace tests {
namespace {

constexpr const char* kModel = R"(
  layers { name: "user" type: "data" }
  layers { name: "title" type: "data" }
  layers { name: "tags" type: "data" }
  layers { name: "numbers" type: "data" }
  layers { name: "label" type: "data" }
  layers { name: "who" type: "mixed" size: 20
           inputs { input_layer_name: "user" input_parameter_name: "ids" proj_conf { type: "table" } } }
  layers { name: "words" type: "mixed" size: 20
           inputs { input_layer_name: "title" input_parameter_name: "ids" proj_conf { type: "table" } } }
  layers { name: "windows" type: "mixed"
           inputs { input_layer_name: "words"
                    proj_conf { type: "context" context_length: 3 trainable_padding: true } } }
  layers { name: "phrases" type: "fc" size: 9 active_type: "relu" bias_parameter_name: "b1"
           inputs { input_layer_name: "windows" } }
  layers { name: "pooled" type: "average" inputs { input_layer_name: "phrases" } }
  layers { name: "hidden" type: "fc" size: 33 active_type: "sigmoid" bias_parameter_name: "b2"
           inputs { input_layer_name: "who" } inputs { input_layer_name: "pooled" }
           inputs { input_layer_name: "tags" } inputs { input_layer_name: "numbers" } }
  layers { name: "p" type: "fc" size: 2 active_type: "softmax" inputs { input_layer_name: "hidden" } }
  layers { name: "cost" type: "multi-class-cross-entropy"
           inputs { input_layer_name: "p" } inputs { input_layer_name: "label" } }
  parameters { name: "ids" sparse_update: true }
  evaluators { name: "error" type: "classification_error" input_layers: ["p", "label"] }
)";
const std::vector<SlotType> kSlots = {{SlotKind::kIndex, 7},
                                      {SlotKind::kIndex, 7, SequenceLevel::kSequence},
                                      {SlotKind::kSparseFloat, 900},
                                      {SlotKind::kDense, 3},
                                      {SlotKind::kIndex, 2}};

// They shrink, grow past the capacities, and include one with no entries or steps at all.
std::vector<Batch> unevenBatches() {
  std::vector<Batch> batches;
  for (const auto& [samples, longest] : {std::pair{40, 6},
                                         {40, 1},
                                         {3, 9},
                                         {40, 0},
                                         {40, 14},
                                         {1, 2},
                                         {70, 3},
                                         {39, 6},
                                         {2, 0},
                                         {20, 60},
                                         {40, 5}}) {
    batches.push_back(randomBatch(kSlots, samples, static_cast<int>(batches.size()), longest));
  }
  return batches;
}

class Replay : public MachineTest {};

TEST_P(Replay, EqualsAFreshStepForEachBatch) {
  const Harness::Setup setup{kModel, kSlots, "learning_rate: 0.01"};
  Harness replayed = make(setup);
  Values values = replayed.values();
  const double replayedCost = replayed.train(unevenBatches()).cost;
  double cost = 0;
  for (const Batch& batch : unevenBatches()) {
    Harness fresh = make(setup);
    fresh.setValues(values);
    cost += fresh.train({batch}).cost;
    values = fresh.values();
  }
  EXPECT_NEAR(replayedCost, cost, 1e-5 * cost);
  expectNear(replayed.values(), values, 1e-5);
}

// The rate, the step number and the dropout mask differ at every step.
Harness::Setup changingSetup() {
  std::string model = kModel;
  model.insert(model.find("active_type: \"sigmoid\""), "drop_rate: 0.25 ");
  return {model + R"(parameters { name: "_hidden.w2" sparse_update: true decay_rate: 0.1 })",
          kSlots,
          R"(learning_rate: 0.02 learning_method: "adam" adam_epsilon: 0.01 average_window: 0.5
             max_average_window: 4 learning_rate_schedule: "poly" learning_rate_decay_a: 0.01
             learning_rate_decay_b: 0.5)"};
}

TEST_P(Replay, EqualsOneCpuThread) {
  std::string whyNot;
  Harness reference(*findDevice("cpu", whyNot), poolFor("cpu"), changingSetup());
  Harness harness = make(changingSetup());
  for (int pass = 0; pass < 2; ++pass) {
    const auto wanted = reference.train(unevenBatches());
    const auto got = harness.train(unevenBatches());
    EXPECT_NEAR(got.cost, wanted.cost, 1e-5 * wanted.cost);
    EXPECT_EQ(got.evaluators, wanted.evaluators);
  }
  expectNear(harness.values(), reference.values(), 2e-5);
}

TEST_P(Replay, GivesTheSameBytesEveryTime) {
  const auto run = [&] {
    Harness harness = make(changingSetup());
    harness.train(unevenBatches());
    return harness.values();
  };
  EXPECT_EQ(run(), run());
}

// A GPU then adds up the rows of both tables by itself, in the small batches that follow too.
TEST_P(Replay, EqualsOneCpuThreadWhenABatchHasManyEntries) {
  const std::vector<Batch> batches = {randomBatch(kSlots, 40, 1), randomBatch(kSlots, 900, 2, 80),
                                      randomBatch(kSlots, 5, 3), randomBatch(kSlots, 2, 4, 0)};
  const auto run = [&](Harness harness) {
    harness.train(batches);
    return harness.values();
  };
  std::string whyNot;
  const Values got = run(make(changingSetup()));
  expectNear(got, run({*findDevice("cpu", whyNot), poolFor("cpu"), changingSetup()}), 1e-4);
  EXPECT_EQ(got, run(make(changingSetup())));
}

// The second pass outgrows one capacity at once.
TEST_P(Replay, ResumesToTheSameBytesAndCapacities) {
  const std::vector<Batch> first(20, randomBatch(kSlots, 300, 1, 3));
  std::vector<Batch> second(20, randomBatch(kSlots, 300, 2, 3));
  second[0].slots[2] = randomBatch(kSlots, 300, 3, 9).slots[2];
  Harness whole = make(changingSetup());
  whole.train(first);
  Harness resumed = make(changingSetup());
  resumed.continueFrom(whole);
  whole.train(second);
  resumed.train(second);
  EXPECT_EQ(resumed.values(), whole.values());
  EXPECT_EQ(resumed.machine->stateCounters(), whole.machine->stateCounters());
}

TEST_P(Replay, KeepsEveryResultWhenTheRingWraps) {
  const std::vector<SlotType> slots = {{SlotKind::kDense, 1}};
  Harness harness = make({R"(layers { name: "x" type: "data" })", slots, "learning_rate: 1", true});
  std::vector<Batch> batches;
  std::vector<float> wanted;
  for (int i = 0; i < 2500; ++i) {
    const auto& values = batches.emplace_back(randomBatch(slots, 3 - i % 3, i)).slots[0].values;
    wanted.insert(wanted.end(), values.begin(), values.end());
  }
  EXPECT_EQ(harness.test(batches).batches, 2500);
  EXPECT_EQ(harness.predictions, wanted);
}

INSTANTIATE_TEST_SUITE_P(On, Replay, allDevices(), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tests
