// The recommender layers and optimisers, against plain formulas and against one another.
#include <cmath>

#include "math/error.h"
#include "tests/gserver/gradient_check.h"

namespace tests {
namespace {

using gserver::BatchSlot;
using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::ThrowsMessage;

auto near(double value) { return FloatNear(static_cast<float>(value), 1e-5F); }

std::string layer(const std::string& name, const std::string& type,
                  const std::string& fields = "") {
  return fmt::format(R"(layers {{ name: "{}" type: "{}" {} }} )", name, type, fields);
}
std::string lookUp(const std::string& name, const std::string& ids, int width,
                   const std::string& table) {
  return layer(
      name, "mixed",
      fmt::format("size: {}", width) +
          in(ids,
             fmt::format(R"(input_parameter_name: "{}" proj_conf {{ type: "table" }})", table)));
}
BatchSlot idSlot(std::vector<int32_t> ids) {
  return {static_cast<int32_t>(ids.size()), {}, std::move(ids), {}, {}, {}, {}};
}
BatchSlot column(std::vector<float> values) {
  return {static_cast<int32_t>(values.size()), std::move(values), {}, {}, {}, {}, {}};
}
Batch batchOf(std::vector<BatchSlot> slots) {
  const int32_t rows = slots[0].rows;
  return {rows, rows, std::move(slots)};
}

// The cost is the sum of the rows looked up, so each occurrence has a gradient of 1.
Harness::Setup sumOfRows(const std::string& parameter, const std::string& settings, int width = 1) {
  return {layer("id", "data") + lookUp("row", "id", width, "w") +
              layer("cost", "sum_cost", in("row")) +
              R"(parameters { name: "w" initial_mean: 1 initial_std: 0 )" + parameter + "}",
          {{SlotKind::kIndex, 3}},
          settings};
}
std::vector<Batch> idBatches(const std::vector<std::vector<int32_t>>& lists) {
  std::vector<Batch> batches;
  batches.reserve(lists.size());
  for (const auto& ids : lists) batches.push_back(batchOf({idSlot(ids)}));
  return batches;
}

class Recommender : public MachineTest {
 protected:
  std::vector<float> trained(const Harness::Setup& setup,
                             const std::vector<std::vector<int32_t>>& batches) {
    Harness harness = make(setup);
    harness.train(idBatches(batches));
    return harness.values()["w"];
  }
};

// The same entries as one sparse row and as a sequence of fields, with popular ids.
TEST_P(Recommender, FieldEmbeddingsAndTheirPairsAreAFactorizationMachine) {
  constexpr int kSamples = 70, kFields = 3;
  for (const auto& [kind, width] :
       {std::pair{SlotKind::kIndex, 16}, {SlotKind::kIndex, 7}, {SlotKind::kSparseFloat, 7}}) {
    BatchSlot steps = randomBatch({{kind, 4}}, kSamples * kFields, 1).slots[0];
    if (kind == SlotKind::kSparseFloat) {  // an entry at most, since a field has no pairs within it
      for (int row = 0; row <= steps.rows; ++row) steps.entryStarts[row] = row - row / 5;
      steps.ids.resize(steps.entryStarts.back());
      steps.values.resize(steps.ids.size());
    }
    BatchSlot whole{kSamples, steps.values, steps.ids, {}, {}, {}, {}};
    for (int row = 0; row <= steps.rows; row += kFields) {
      steps.starts.push_back(row);
      whole.entryStarts.push_back(kind == SlotKind::kIndex ? row : steps.entryStarts[row]);
    }
    const std::string x = in("x", R"(input_parameter_name: "v")");
    const std::string end = layer("squashed", "addto", R"(active_type: "tanh")" + in("y")) +
                            layer("cost", "sum_cost", in("squashed")) +
                            R"(parameters { name: "v" sparse_update: true initial_std: 0.2 })";
    Harness byField = make({layer("x", "data") +
                                layer("e", "field_embedding",
                                      fmt::format("field_count: 3 size: {}", kFields * width) + x) +
                                layer("y", "fm_interaction", "field_count: 3" + in("e")) + end,
                            {{kind, 4, SequenceLevel::kSequence}}});
    Harness machine = make(
        {layer("x", "data") +
             layer("y", "factorization_machine", fmt::format("factor_size: {}", width) + x) + end,
         {{kind == SlotKind::kIndex ? SlotKind::kSparseBinary : kind, 4}}});
    EXPECT_NEAR(byField.train({{kSamples, kSamples, {steps}}}).cost,
                machine.train({batchOf({whole})}).cost, 1e-3);
    expectNear(byField.values(), machine.values(), 1e-3F);

    --steps.starts[1];
    EXPECT_THAT(
        [&] {
          byField.test({{kSamples, kSamples, {steps}}});
        },
        ThrowsMessage<math::Error>(HasSubstr("has 2 steps, but field_count is 3")));
  }
}

TEST_P(Recommender, InBatchSoftmaxCountsEachItemOnceAndCorrectsForItsShare) {
  Harness harness = make(
      {layer("id", "data") + layer("share", "data") + layer("query", "data") +
           lookUp("item", "id", 1, "w") +
           layer("cost", "in_batch_softmax", in("query") + in("item") + in("id") + in("share")),
       {{SlotKind::kIndex, 3}, {SlotKind::kDense, 1}, {SlotKind::kDense, 1}}});
  harness.setValues({{"w", {1, 2, 9}}});
  const float half = std::log(0.5F), tenth = std::log(0.1F);
  const Batch batch = batchOf({idSlot({1, 0, 1}), column({half, tenth, half}), column({1, 1, 1})});
  const double one = std::exp(2) / (1 - std::pow(0.5, 3)),
               zero = std::exp(1) / (1 - std::pow(0.9, 3));
  // A larger batch first, so that the other has stale rows behind it.
  harness.test(
      {batchOf({idSlot({2, 2, 2, 2, 2}), column({0, 0, 0, 0, 0}), column({1, 1, 1, 1, 1})})});
  EXPECT_NEAR(harness.test({batch}).cost, 3 * std::log(one + zero) - std::log(one * one * zero),
              1e-5);
}

TEST_P(Recommender, SampledSoftmaxOfAllClassesIsTheSoftmax) {
  Harness harness = make(
      {layer("id", "data") + layer("x", "data") +
           layer("cost", "sampled_softmax", in("x", R"(input_parameter_name: "w")") + in("id")),
       {{SlotKind::kIndex, 3}, {SlotKind::kDense, 1}}});
  harness.setValues({{"w", {1, 2, 3}}});
  EXPECT_NEAR(harness.test({batchOf({idSlot({1}), column({1})})}).cost,
              std::log(std::exp(1) + std::exp(2) + std::exp(3)) - 2, 1e-5);
}

TEST_P(Recommender, SampledSoftmaxDrawsEvenlyAndAfreshForEachBatch) {
  Harness harness =
      make({layer("id", "data") + layer("x", "data") +
                layer("cost", "sampled_softmax",
                      "num_neg_samples: 3" + in("x", R"(input_parameter_name: "w")") + in("id")) +
                R"(parameters { name: "w" sparse_update: true initial_std: 0 })",
            {{SlotKind::kIndex, 10}, {SlotKind::kDense, 1}},
            "learning_rate: 1e-6"});
  harness.train(std::vector(600, batchOf({idSlot({9}), column({1})})));
  std::vector<float> others = harness.values()["w"];
  others.pop_back();
  for (const float value : others)
    EXPECT_NEAR(value / (others[0] + others[4] + others[8]), 1 / 3.0, 0.08);
}

TEST_P(Recommender, LogisticCostKeepsItsSlopeWhenVeryWrongAndRefusesOtherLabels) {
  Harness harness = make({layer("id", "data") + layer("label", "data") + lookUp("z", "id", 1, "w") +
                              layer("cost", "logistic_cost", in("z") + in("label")),
                          {{SlotKind::kIndex, 2}, {SlotKind::kDense, 1}}});
  harness.setValues({{"w", {500, -300}}});
  EXPECT_EQ(harness.train({batchOf({idSlot({0, 1}), column({0, 1})})}).cost, 800);
  EXPECT_THAT(harness.values()["w"], ElementsAre(499, -299));
  EXPECT_THAT(
      [&] {
        harness.test({batchOf({idSlot({0}), column({-1})})});
      },
      ThrowsMessage<math::Error>(HasSubstr("labels must be from 0 to 1")));
}

TEST_P(Recommender, FtrlHoldsWeightsAtZeroUntilTheirGradientsOutweighL1) {
  Harness harness = make(sumOfRows("sparse_update: true decay_rate_l1: 2.5 decay_rate: 1",
                                   R"(learning_rate: 0.5 learning_method: "ftrl")"));
  harness.setValues({{"w", {0, 0, 7}}});
  harness.train(idBatches({{0, 1}, {0, 1}, {0}}));
  EXPECT_THAT(harness.values()["w"],
              ElementsAre(near(-(3 - 2.5) / ((1 + std::sqrt(3)) / 0.5 + 1)), 0, 7));
}

TEST_P(Recommender, RowwiseAdaGradIsAdaGradWhereARowsGradientsAreEqualAndResumes) {
  const std::string table = "sparse_update: true decay_rate: 0.1";
  const auto setup =
      sumOfRows(table, R"(learning_rate: 0.5 learning_method: "rowwise_adagrad")", 11);
  Harness earlier = make(setup), later = make(setup);
  Harness plain = make(sumOfRows(table, R"(learning_rate: 0.5 learning_method: "adagrad")", 11));
  for (Harness* harness : {&earlier, &plain}) harness->train(idBatches({{0, 0, 1}, {0}}));
  later.continueFrom(earlier);
  for (Harness* harness : {&later, &plain}) harness->train(idBatches({{1}, {0}}));
  expectNear(later.values(), plain.values(), 1e-5F);
  EXPECT_EQ(later.machine->stateArrays().at(0).array.size(), 3);
}

TEST_P(Recommender, AParametersOwnMethodIsAsIfItWereTheJobs) {
  for (const auto& [own, jobs] : {std::pair{"adam", "ftrl"}, {"adagrad", "adam"}}) {
    const auto method = [](const char* name) {
      return fmt::format(R"(learning_method: "{}" )", name);
    };
    Harness::Setup mixed = sumOfRows(method(own), method(jobs) + "learning_rate: 0.1");
    mixed.model += lookUp("other", "id", 1, "u") + layer("more", "sum_cost", in("other"));
    EXPECT_EQ(trained(mixed, {{0}, {0, 1}}),
              trained(sumOfRows("", method(own) + "learning_rate: 0.1"), {{0}, {0, 1}}));
  }
}

// PaddlePaddle v1 crashed on these, or lost digits.
TEST_P(Recommender, L1NeedsNoRowSparseParameterAndTakesAnyWidth) {
  EXPECT_THAT(trained(sumOfRows("decay_rate_l1: 1", "learning_rate: 0.25"), {{0}}),
              ElementsAre(0.5, 0.75, 0.75));
  EXPECT_THAT(trained(sumOfRows("decay_rate_l1: 1 sparse_update: true", "learning_rate: 0.25", 13),
                      {{0, 1, 2}}),
              Each(0.5));
}

TEST_P(Recommender, SparseMomentumTakesDenseParametersAndNoMomentum) {
  const std::string settings = R"(learning_rate: 0.25 learning_method: "sparse_momentum")";
  EXPECT_THAT(trained(sumOfRows("momentum: 0.5", settings), {{0}, {1}}),
              ElementsAre(0.625, 0.75, 1));
  EXPECT_THAT(trained(sumOfRows("sparse_update: true", settings), {{0}, {1}}),
              ElementsAre(0.75, 0.75, 1));
}

TEST_P(Recommender, SparseMomentumKeepsItsDriftOverALongAbsence) {
  std::vector<std::vector<int32_t>> batches(200, {1});
  batches.front() = batches.back() = {0};
  const auto values =
      trained(sumOfRows("sparse_update: true momentum: 0.5",
                        R"(learning_rate: 0.25 learning_method: "sparse_momentum")"),
              batches);
  EXPECT_THAT(values[0], near(1 - 0.25 / (1 - 0.5) - 0.25));
}

TEST_P(Recommender, MomentumGoesWithSeparateDecay) {
  const auto values =
      trained(sumOfRows("sparse_update: true momentum: 0.5 decay_rate: 1", "learning_rate: 0.25"),
              {{0}, {0}});
  EXPECT_THAT(values[0], near((0.75 / 1.25 - 0.375) / 1.25));
}

TEST_P(Recommender, EveryMethodStepsTouchedRowsAlone) {
  for (const char* name : {"adam", "adamax", "adadelta", "ftrl", "rowwise_adagrad"}) {
    const std::string settings = fmt::format(R"(learning_rate: 0.1 learning_method: "{}")", name);
    const float once = trained(sumOfRows("", settings), {{0}})[0];
    EXPECT_THAT(trained(sumOfRows("sparse_update: true", settings), {{0}, {1}}),
                ElementsAre(near(once), testing::Lt(1), 1))
        << name;
  }
}

TEST_P(Recommender, AWeightOfADenseInputMayHaveSparseUpdate) {
  Harness harness = make({layer("x", "data") + layer("y", "fc", "size: 1" + in("x")) +
                              layer("cost", "sum_cost", in("y")) +
                              R"(parameters { name: "_y.w0" sparse_update: true initial_std: 0 })",
                          {{SlotKind::kDense, 1}}});
  harness.train({batchOf({column({2, 3})})});
  EXPECT_THAT(harness.values()["_y.w0"], ElementsAre(-5));
}

TEST_P(Recommender, AdamaxFollowsTheScheduleAndAppliesL2) {
  EXPECT_THAT(trained(sumOfRows("decay_rate: 0.5", R"(learning_rate: 1 learning_method: "adamax"
      learning_rate_schedule: "manual" learning_rate_args: "5:0.25")"),
                      {{0}}),
              Each(near(0.75)));
}

TEST_P(Recommender, PassManualGoesByThePassId) {
  Harness harness = make(sumOfRows("", R"(learning_rate: 1 learning_rate_schedule: "pass_manual"
      learning_rate_args: "2:1,9:0.25")"));
  harness.trainData.batches = idBatches({{0}});
  harness.machine->startTrainPass(3);
  while (harness.machine->trainBatch()) {
  }
  harness.machine->finishTrainPass();
  EXPECT_THAT(harness.values()["w"], ElementsAre(0.75, 1, 1));
}

INSTANTIATE_TEST_SUITE_P(On, Recommender, allDevices(),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tests
