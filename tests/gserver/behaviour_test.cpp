// Right values where the original was wrong, and the errors that a bad model gets.
#include <cmath>
#include <numeric>

#include "math/error.h"
#include "tests/gserver/harness.h"

namespace tests {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::ThrowsMessage;

Batch batchOf(int samples, gserver::BatchSlot slot) {
  return {samples, samples, {std::move(slot)}};
}
Batch idBatch(std::vector<int32_t> ids) {
  const auto count = static_cast<int32_t>(ids.size());
  return batchOf(count, {count, {}, std::move(ids), {}, {}, {}, {}});
}

// The cost is the sum of the rows looked up, so each occurrence has a gradient of 1.
Harness::Setup lookUp(const std::string& parameter, const std::string& settings) {
  return {R"(layers { name: "id" type: "data" }
             layers { name: "row" type: "mixed" size: 1
                      inputs { input_layer_name: "id" input_parameter_name: "w"
                               proj_conf { type: "table" } } }
             layers { name: "cost" type: "sum_cost" inputs { input_layer_name: "row" } }
             parameters { name: "w" initial_mean: 1 initial_std: 0 )" +
              parameter + "}",
          {{SlotKind::kIndex, 3}},
          settings};
}

auto near(double value) { return FloatNear(static_cast<float>(value), 1e-6F); }

class Behaviour : public MachineTest {};

TEST_P(Behaviour, IdMinusOneGivesZerosAndNoGradient) {
  Harness harness = make(lookUp("sparse_update: true", "learning_rate: 0.25"));
  EXPECT_TRUE(harness.trainData.limits[0].allowsNone);
  EXPECT_EQ(harness.train({idBatch({-1, 2, 2, -1}), idBatch({-1})}).cost, 2);
  EXPECT_THAT(harness.values()["w"], ElementsAre(1, 1, 0.5));
}

TEST_P(Behaviour, DenseGradientsAreClipped) {
  Harness harness = make(lookUp("", "learning_rate: 0.25 gradient_clipping_threshold: 2"));
  harness.train({idBatch({0, 0, 0, 1})});
  EXPECT_THAT(harness.values()["w"], ElementsAre(0.5, 0.75, 1));
}

TEST_P(Behaviour, RowSparseAdamLeavesOtherRowsAndUsesTheGlobalStep) {
  Harness harness =
      make(lookUp("sparse_update: true", R"(learning_rate: 0.1 learning_method: "adam")"));
  harness.train({idBatch({0}), idBatch({1})});
  const double secondStep =
      0.1 * std::sqrt(1 - 0.999 * 0.999) / (1 - 0.81) * 0.1 / std::sqrt(0.001);
  EXPECT_THAT(harness.values()["w"],
              ElementsAre(FloatNear(0.9, 1e-5), FloatNear(1 - secondStep, 1e-5), 1));
}

TEST_P(Behaviour, AdamaxLeavesAnElementWithoutGradient) {
  Harness harness = make(lookUp("", R"(learning_rate: 0.1 learning_method: "adamax")"));
  harness.train({idBatch({0})});
  EXPECT_THAT(harness.values()["w"], ElementsAre(near(0.9), 1, 1));
}

TEST_P(Behaviour, AdamAppliesL2) {
  Harness harness =
      make(lookUp("decay_rate: 0.5", R"(learning_rate: 0.1 learning_method: "adam")"));
  harness.train({idBatch({0})});
  EXPECT_THAT(harness.values()["w"], Each(FloatNear(0.9, 1e-5)));
}

TEST_P(Behaviour, AdaGradFollowsTheSchedule) {
  Harness harness = make(lookUp("", R"(learning_rate: 1 learning_method: "adagrad"
      learning_rate_schedule: "manual" learning_rate_args: "5:0.25")"));
  harness.train({idBatch({0})});
  EXPECT_THAT(harness.values()["w"], ElementsAre(near(0.75), 1, 1));
}

TEST_P(Behaviour, PrunedRowsStayZero) {
  Harness harness =
      make(lookUp(R"(sparse_update: true update_hooks { type: "pruning" sparsity_ratio: 0.5 })",
                  "learning_rate: 0.25"));
  harness.train({idBatch({0, 1, 2})});
  EXPECT_THAT(harness.values()["w"], testing::UnorderedElementsAre(0.75, 0, 0));
}

TEST_P(Behaviour, ClosingAnAveragingWindowSettlesRowSparseTables) {
  Harness harness = make(
      lookUp("sparse_update: true", "learning_rate: 0.25 average_window: 1 max_average_window: 2"));
  harness.train({idBatch({0}), idBatch({0}), idBatch({1})});
  EXPECT_THAT(harness.values()["w"], ElementsAre(near(1.75 / 3), near(2.75 / 3), near(1)));
}

TEST_P(Behaviour, DivergenceNamesThePassAndBatch) {
  Harness harness = make(lookUp("", "learning_rate: 3e38"));
  EXPECT_THAT(
      [&] {
        harness.train({idBatch({0, 0}), idBatch({1}), idBatch({0}), idBatch({0})});
      },
      ThrowsMessage<math::Error>(HasSubstr("pass 0, batch 3")));
}

TEST_P(Behaviour, SparseRowsSumTheirWeights) {
  Harness harness = make({R"(layers { name: "x" type: "data" }
      layers { name: "y" type: "fc" size: 1 bias_parameter_name: "b" inputs { input_layer_name: "x" } })",
                          {{SlotKind::kSparseBinary, 6}},
                          "learning_rate: 1",
                          true});
  harness.setValues({{"_y.w0", {1, 2, 4, 8, 16, 32}}, {"b", {0.5}}});
  harness.test({batchOf(3, {3, {}, {0, 5, 2}, {0, 2, 2, 3}, {}, {}, {}}),
                batchOf(1, {1, {}, {}, {0, 0}, {}, {}, {}})});
  EXPECT_THAT(harness.predictions, ElementsAre(33.5, 0.5, 4.5, 0.5));
}

TEST_P(Behaviour, EmptySequencesPoolToZeros) {
  const std::map<std::string, std::vector<float>> wanted = {{"max", {-1, 0, -3, 0, 0}},
                                                            {"average", {-1.5, 0, -4, 0, 0}},
                                                            {"seqlastins", {-2, 0, -5, 0, 0}}};
  for (const auto& [type, rows] : wanted) {
    Harness harness = make({R"(layers { name: "x" type: "data" }
        layers { name: "y" inputs { input_layer_name: "x" } type: ")" +
                                type + "\" }",
                            {{SlotKind::kDense, 1, SequenceLevel::kSequence}},
                            "learning_rate: 1",
                            true});
    harness.test({batchOf(4, {5, {-1, -2, -3, -4, -5}, {}, {}, {0, 2, 2, 5, 5}, {}, {}}),
                  batchOf(1, {0, {}, {}, {}, {0, 0}, {}, {}})});
    EXPECT_THAT(harness.predictions, testing::Pointwise(FloatNear(1e-6), rows)) << type;
  }
}

TEST_P(Behaviour, MaxPoolingKeepsANan) {
  Harness harness = make({R"(layers { name: "x" type: "data" }
      layers { name: "y" type: "max" inputs { input_layer_name: "x" } })",
                          {{SlotKind::kDense, 2, SequenceLevel::kSequence}}});
  EXPECT_THAT(
      [&] {
        harness.test({batchOf(1, {3, {1, 1, NAN, 1, 2, 1}, {}, {}, {0, 3}, {}, {}})});
      },
      ThrowsMessage<math::Error>(HasSubstr("nan")));
}

TEST_P(Behaviour, DropoutDrawsAFreshMaskAtItsRateAndBackpropagatesThroughIt) {
  Harness harness = make({R"(layers { name: "id" type: "data" }
      layers { name: "row" type: "mixed" size: 4000 drop_rate: 0.3
               inputs { input_layer_name: "id" input_parameter_name: "w" proj_conf { type: "table" } } }
      layers { name: "cost" type: "sum_cost" inputs { input_layer_name: "row" } }
      parameters { name: "w" initial_mean: 1 initial_std: 0 })",
                          {{SlotKind::kIndex, 1}}});
  EXPECT_NEAR(harness.test({idBatch({0})}).cost, 2800, 0.1);
  const double kept = harness.train({idBatch({0})}).cost;
  EXPECT_NEAR(kept, 2800, 120);
  EXPECT_EQ(std::ranges::count(harness.values()["w"], 0), kept);
  harness.train({idBatch({0})});
  EXPECT_NEAR(std::ranges::count(harness.values()["w"], 1), 0.09 * 4000, 80);
}

INSTANTIATE_TEST_SUITE_P(On, Behaviour, allDevices(), [](const auto& info) { return info.param; });

Harness onCpu(const Harness::Setup& setup) {
  std::string whyNot;
  return {*findDevice("cpu", whyNot), poolFor("cpu"), setup};
}

TEST(InitialValues, FollowTheirDistributions) {
  for (const bool uniform : {false, true}) {
    Harness::Setup setup = lookUp("", "learning_rate: 1");
    setup.slots[0].dim = 100001;
    setup.model.replace(setup.model.find("initial_std: 0"), 14,
                        uniform ? "initial_std: 2 initial_strategy: 1" : "initial_std: 2");
    const std::vector<float> values = onCpu(setup).values()["w"];
    const auto shareWithin = [&](float reach) {
      return static_cast<double>(
                 std::ranges::count_if(values, [&](float x) { return std::abs(x - 1) < reach; })) /
             100001;
    };
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0) / 100001, 1, 0.02);
    EXPECT_NEAR(shareWithin(1), uniform ? 0.5 : 0.3829, 0.005);
    EXPECT_NEAR(shareWithin(4), uniform ? 1 : 0.9545, 0.003);
  }
}

TEST(Resuming, TakesTheAveragingWindowFromTheConfig) {
  const std::string settings = "learning_rate: 1 average_window: 1 max_average_window: ";
  Harness earlier = onCpu(lookUp("", settings + "2"));
  earlier.train({idBatch({0})});
  Harness later = onCpu(lookUp("", settings + "100"));
  later.continueFrom(earlier);
  EXPECT_EQ(later.machine->stateCounters().at("longest_window"), 100);
}

TEST(Resuming, TellsMasksOfDifferentRatiosApart) {
  const auto roleAt = [](const std::string& ratio) {
    const std::string hook = R"(update_hooks { type: "pruning" sparsity_ratio: )" + ratio + "}";
    return onCpu(lookUp(hook, "learning_rate: 1")).machine->stateArrays().at(0).role;
  };
  EXPECT_EQ(roleAt("0.2"), "mask_0.2");
  EXPECT_EQ(roleAt("0.8"), "mask_0.8");
}

TEST(BadModels, GetAnErrorThatNamesThePlace) {
  const std::pair<std::string, std::string> cases[] = {
      {R"(type: "fcc")", R"(layer "y": layer type "fcc" is not available; the choices are addto,)"},
      {R"(type: "fc" inputs { input_layer_name: "x" })", "it needs a size"},
      {R"(type: "fc" size: 2)", "at least 1 input(s), but has 0"},
      {R"(type: "fc" size: 2 inputs { input_layer_name: "z" })",
       R"(no earlier layer is called "z")"},
      {R"(type: "fc" size: 2 inputs { input_layer_name: "id" })", "must hold vectors"},
      {R"(type: "fc" size: 2 active_type: "rellu" inputs { input_layer_name: "x" })", "relu"},
      {R"(type: "addto" size: 4 inputs { input_layer_name: "x" })",
       "size is 4, but its inputs make it 3"},
      {R"(type: "max" inputs { input_layer_name: "x" })", "needs sequences"},
      {R"(type: "sum_cost" inputs { input_layer_name: "x" } inputs { input_layer_name: "x" })",
       "takes 1 input(s), but has 2"},
      {R"(type: "concat" bias_parameter_name: "b" inputs { input_layer_name: "x" })",
       "takes no bias"},
      {R"(type: "addto" inputs { input_layer_name: "x" } } parameters { name: "slip")",
       R"(no layer uses parameter "slip")"},
      {R"(type: "fc" size: 2 inputs { input_layer_name: "x" } } parameters { name: "_y.w0" dims: [2, 3])",
       "is 2 x 3 with 6 values, but here it must be 3 x 2"},
      {R"(type: "mixed" size: 2000000000 inputs { input_layer_name: "id" proj_conf { type: "table" } })",
       "bytes needed"},
  };
  for (const auto& bad : cases) {
    const Harness::Setup setup{
        R"(layers { name: "x" type: "data" } layers { name: "id" type: "data" }
                                  layers { name: "y" )" +
            bad.first + "}",
        {{SlotKind::kDense, 3}, {SlotKind::kIndex, 2000000000}}};
    EXPECT_THAT([&] { onCpu(setup); }, ThrowsMessage<math::Error>(HasSubstr(bad.second)));
  }
}

TEST(Evaluation, KeepsTheRowsOfAnExactAucWhenAnotherTakesOver) {
  Harness::Setup setup = lookUp("", "learning_rate: 1");
  setup.model += R"(evaluators { name: "auc" type: "exact_auc" input_layers: ["row", "id"] })";
  Harness first = onCpu(setup), second = onCpu(setup);
  first.setValues({{"w", {2, 1, 3}}});
  EXPECT_EQ(first.test({idBatch({0, 1, 2, 2, 2})}).evaluators, "auc=0.75 ");
  second.machine->test().continueFrom(first.machine->test());
  EXPECT_EQ(second.machine->test().progress().evaluators, "auc=0.75 ");
}

TEST(BadData, InputsOfUnequalLengthNameTheLayer) {
  const std::vector<SlotType> slots = {{SlotKind::kDense, 1},
                                       {SlotKind::kDense, 1, SequenceLevel::kSequence}};
  Harness harness = onCpu({R"(layers { name: "a" type: "data" } layers { name: "b" type: "data" }
      layers { name: "y" type: "addto" inputs { input_layer_name: "a" } inputs { input_layer_name: "b" } })",
                           slots});
  EXPECT_THAT([&] { harness.test({randomBatch(slots, 5, 1, 50)}); },
              ThrowsMessage<math::Error>(
                  HasSubstr(R"(layer "y": "a" and "b" must have equally many rows)")));
}

}  // namespace
}  // namespace tests
