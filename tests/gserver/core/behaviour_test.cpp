// Right values where the original was wrong, the random layers' distributions, and bad input.
#include <glog/logging.h>

#include <cmath>
#include <numeric>
#include <random>

#include "math/error.h"
#include "tests/gserver/core/models.h"

namespace tests {
namespace {

using gserver::BatchSlot;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Floats = std::vector<float>;

struct Data {
  std::string name;
  SlotType type;
  BatchSlot slot;
};

Data dense(const std::string& name, int width, Floats values) {
  const auto rows = static_cast<int32_t>(values.size() / width);
  return {name, {SlotKind::kDense, width}, {rows, std::move(values), {}, {}, {}, {}, {}}};
}
Data ids(const std::string& name, int end, std::vector<int32_t> values) {
  const auto rows = static_cast<int32_t>(values.size());
  return {name, {SlotKind::kIndex, end}, {rows, {}, std::move(values), {}, {}, {}, {}}};
}
Data sets(const std::string& name, int width, const std::vector<std::vector<int32_t>>& rows) {
  Data data{name, {SlotKind::kSparseBinary, width}, {0, {}, {}, {0}, {}, {}, {}}};
  for (const auto& row : rows) {
    data.slot.ids.insert(data.slot.ids.end(), row.begin(), row.end());
    data.slot.entryStarts.push_back(static_cast<int32_t>(data.slot.ids.size()));
    ++data.slot.rows;
  }
  return data;
}
Data lists(Data data, std::vector<int32_t> starts) {
  data.type.level = SequenceLevel::kSequence;
  data.slot.starts = std::move(starts);
  return data;
}

Batch batchOf(const std::vector<Data>& data) {
  const BatchSlot& first = data[0].slot;
  const auto samples = first.starts.empty() ? first.rows : std::ssize(first.starts) - 1;
  Batch batch{static_cast<int32_t>(samples), samples, {}};
  for (const Data& each : data) batch.slots.push_back(each.slot);
  return batch;
}

// A layer that is the data plus a bias "b", whose step at rate 1 is the summed gradient.
std::string trainable(const std::string& data) {
  return layer("p", "addto", R"(bias_parameter_name: "b")" + in(data));
}

auto areNear(const Floats& wanted) { return testing::Pointwise(testing::FloatNear(1e-5), wanted); }
auto failsWith(const std::string& text) { return ThrowsMessage<math::Error>(HasSubstr(text)); }

class LoggedLines final : public google::LogSink {
 public:
  LoggedLines() { google::AddLogSink(this); }
  ~LoggedLines() override { google::RemoveLogSink(this); }
  void send(google::LogSeverity /*severity*/, const char* /*path*/, const char* /*file*/,
            int /*line*/, const google::LogMessageTime& /*time*/, const char* text,
            size_t length) override {
    lines.emplace_back(text, length);
  }

  std::vector<std::string> lines;
};

class Core : public MachineTest {
 protected:
  Harness& build(const std::string& layers, const std::vector<Data>& data, bool predicts = false) {
    Harness::Setup setup{"", {}, "learning_rate: 1 batch_size: 8", predicts};
    for (const Data& each : data) {
      setup.model += layer(each.name, "data", fmt::format("size: {}", each.type.dim));
      setup.slots.push_back(each.type);
    }
    setup.model += layers;
    batch_ = batchOf(data);
    return harness_.emplace(*device_, *pool_, setup);
  }

  Floats predict(const std::string& layers, const std::vector<Data>& data,
                 const Values& values = {}) {
    Harness& harness = build(layers, data, true);
    if (!values.empty()) harness.setValues(values);
    harness.test({batch_});
    return harness.predictions;
  }

  Floats gradientOfBias(const std::string& layers, const std::vector<Data>& data) {
    cost_ = build(layers, data).train({batch_}).cost;
    Floats gradient = harness_->values()["b"];
    std::ranges::transform(gradient, gradient.begin(), std::negate());
    return gradient;
  }

  std::optional<Harness> harness_;
  Batch batch_;
  double cost_ = 0;
};

TEST_P(Core, CoefficientsAndWeightsScaleOnlyTheirOwnCost) {
  const std::string model =
      trainable("x") + layer("first", "square_error", "coeff: 3" + in("p") + in("t") + in("w")) +
      layer("later", "sum_cost", in("p"));
  EXPECT_THAT(gradientOfBias(model, {dense("x", 1, {2}), dense("t", 1, {1}), dense("w", 1, {5})}),
              ElementsAre(3 * 5 * 2 + 1));
  EXPECT_EQ(cost_, 5 + 2);
}

TEST_P(Core, RankCostAppliesItsCoefficientAndCountsPairs) {
  const std::string model =
      trainable("x") + layer("y", "rank-cost", "coeff: 4" + in("p") + in("z") + in("t"));
  LoggedLines log;
  const Floats gradient = gradientOfBias(
      model, {dense("x", 1, {0, 50, -50}), dense("z", 1, {0, 0, 0}), ids("t", 2, {1, 1, 0})});
  EXPECT_THAT(gradient, areNear({-2}));
  EXPECT_NEAR(cost_, std::log(2), 1e-5);
  EXPECT_THAT(log.lines, testing::Contains("calc pos/neg: 2 pos= 2 neg= 1"));
}

TEST_P(Core, ZeroVectorsGiveZerosAndNoGradient) {
  for (const std::string& y :
       {layer("y", "cos", in("p") + in("x")), layer("y", "cos_vm", in("p") + in("ones")),
        layer("y", "row_l2_norm", in("p")), layer("y", "l2_distance", in("p") + in("x"))}) {
    EXPECT_THAT(gradientOfBias(trainable("x") + y + layer("cost", "sum_cost", in("y")),
                               {dense("x", 2, {0, 0}), dense("ones", 4, {1, 1, 1, 1})}),
                Each(0))
        << y;
    EXPECT_EQ(cost_, 0) << y;
  }
}

TEST_P(Core, DistanceSurvivesItsBackwardPass) {
  gradientOfBias(trainable("x") + layer("y", "l2_distance", in("p") + in("z")) +
                     layer("cost", "sum_cost", in("y")) + R"(output_layer_names: "y")",
                 {dense("x", 2, {3, 4}), dense("z", 2, {0, 0})});
  EXPECT_EQ(cost_, 5);
}

TEST_P(Core, ProjectionsSideBySideKeepTheirRows) {
  const std::string y = layer("y", "concat2",
                              term("x", "identity") + term("x", "trans_fc", "output_size: 1") +
                                  term("s", "fc", "output_size: 1"));
  EXPECT_THAT(predict(y, {dense("x", 2, {1, 2, 3, 4}), sets("s", 2, {{1}, {0, 1}})},
                      {{"_y.w1", {1, 10}}, {"_y.w2", {100, 200}}}),
              ElementsAre(1, 2, 21, 200, 3, 4, 43, 300));
}

TEST_P(Core, SparseDataIsTheDenseRowThatItStandsFor) {
  const Data label = ids("t", 5, {4, 0});
  for (const std::string& y :
       {layer("y", "addto", in("x")), layer("y", "concat", in("x") + in("x")),
        layer("y", "hsigmoid", in("x") + in("t")), layer("y", "row_l2_norm", in("x")),
        layer("y", "mixed", "size: 2" + term("x", "trans_fc")),
        layer("y", "tensor", "size: 2" + in("x") + in("x"))}) {
    const Floats wanted = predict(y, {dense("x", 3, {1, 0, 2, 0, 0, 0}), label});
    EXPECT_THAT(predict(y, {sets("x", 3, {{2, 0, 2}, {}}), label}), areNear(wanted)) << y;
  }
}

TEST_P(Core, AnOffsetAloneTakesTheRestOfItsInput) {
  EXPECT_THAT(predict(layer("y", "mixed", term("x", "identity_offset", "offset: 1")),
                      {dense("x", 3, {1, 2, 3})}),
              ElementsAre(2, 3));
}

TEST_P(Core, ShortPathsOfAnUnevenTreeCostOnlyTheirTurns) {
  const auto turn = static_cast<float>(std::log(2));
  EXPECT_THAT(predict(layer("y", "hsigmoid", in("x") + in("t")),
                      {dense("x", 1, {0, 0, 0}), ids("t", 3, {0, 1, 2})}),
              areNear({turn, 2 * turn, 2 * turn}));
}

TEST_P(Core, LambdaCostTakesShortListsAndThoseWithoutGain) {
  const std::vector<Data> data = {lists(dense("x", 1, {1, 2, 5, 6}), {0, 2, 2, 4}),
                                  lists(dense("r", 1, {1, 0, 0, 0}), {0, 2, 2, 4})};
  const auto second = static_cast<float>(std::log(2) / std::log(3));
  EXPECT_THAT(predict(layer("y", "lambda_cost", in("x") + in("r")), data),
              areNear({second, second, 0, 0}));
  Harness& harness = build(
      layer("p", "fc", "size: 1" + in("x")) + layer("y", "lambda_cost", in("p") + in("r")), data);
  harness.setValues({{"_p.w0", {1}}});
  harness.train({batch_});
  EXPECT_THAT(harness.values()["_p.w0"], areNear({1 - (1 - second) / (1 + std::exp(-1.0F))}));
}

const Values kSelectiveWeights = {{"_y.w0", {1, 2, 3, 4}}, {"_y.w1", {10, 20, 30, 40}}};

std::string selective(const std::string& fields = "") {
  return layer("y", "selective_fc", "size: 4 " + fields + in("x") + in("x") + in("s"));
}

TEST_P(Core, SelectedColumnsSumAllInputsInTheOrderOfTheData) {
  EXPECT_THAT(predict(selective(), {dense("x", 1, {1, 2}), sets("s", 4, {{3, 0}, {1, 2}})},
                      kSelectiveWeights),
              ElementsAre(44, 11, 44, 66));
  harness_->test({batchOf({dense("x", 1, {1}), sets("s", 4, {{2}})})});
  EXPECT_THAT(harness_->predictions, ElementsAre(44, 11, 44, 66, 33));
}

TEST_P(Core, GeneratedColumnsStayInTheirPlaces) {
  const std::string y = selective("selective_fc_pass_generation: true drop_rate: 0.5");
  const std::vector<Data> data = {dense("x", 1, {1, 2, 3}), sets("s", 4, {{3, 0}, {}, {1}})};
  EXPECT_THAT(predict(y, data, kSelectiveWeights), ElementsAre(44, 11, 66, 3, 0, 1));
  EXPECT_THAT(predict(y + layer("full", "addto", in("y")), data, kSelectiveWeights),
              ElementsAre(11, 0, 0, 44, 0, 0, 0, 0, 0, 66, 0, 0));
}

TEST_P(Core, ASoftmaxSeesOnlyTheSelectedColumns) {
  const std::string model =
      layer("y", "selective_fc",
            R"(size: 4 active_type: "softmax" bias_parameter_name: "b")" + in("x") + in("s")) +
      layer("cost", "multi-class-cross-entropy", in("y") + in("t"));
  for (const int labelSize : {1, 2, 4}) {
    EXPECT_THAT(gradientOfBias(
                    model, {dense("x", 1, {0}), sets("s", 4, {{3, 1}}), ids("t", labelSize, {0})}),
                areNear({0, 0.5, 0, -0.5}));
  }
  EXPECT_THAT(
      [&] {
        gradientOfBias(model, {dense("x", 1, {0}), sets("s", 4, {{3, 1}}), ids("t", 4, {2})});
      },
      failsWith("is only 2 wide"));
}

TEST_P(Core, ATransposeIsAsWideAsItsBatch) {
  const Data x = dense("x", 3, {-1, -2, -3, -4, -0.5, -6});
  const std::string y = layer("y", "trans", in("x"));
  EXPECT_THAT(predict(y, {x}), ElementsAre(-1, -4, -2, -0.5, -3, -6));
  EXPECT_THAT(predict(y + layer("best", "maxid", in("y")), {x}), ElementsAre(0, 1, 0));
}

TEST_P(Core, MaxIdGivesABeamBestFirst) {
  EXPECT_THAT(predict(layer("y", "maxid", "beam_size: 3" + in("x")),
                      {dense("x", 4, {1, 7, 3, 7, 4, 3, 2, 1})}),
              ElementsAre(1, 3, 2, 0, 1, 2));
}

TEST_P(Core, DataNormFollowsItsStrategy) {
  for (const auto& [strategy, wanted] :
       {std::pair("min-max", 18), std::pair("z-score", 28), std::pair("decimal-scaling", 50)}) {
    const std::string y =
        layer("y", "data_norm", fmt::format(R"(data_norm_strategy: "{}")", strategy) + in("x"));
    EXPECT_THAT(predict(y + R"(parameters { name: "_y.w0" is_static: true })",
                        {dense("x", 1, {10})}, {{"_y.w0", {1, 2, 3, 4, 5}}}),
                ElementsAre(wanted));
  }
}

TEST_P(Core, PrintingLogsEveryInput) {
  build(layer("show", "print", R"(user_arg: "x is %s\nand %s")" + in("x") + in("t")) +
            layer("y", "addto", in("x")),
        {lists(dense("x", 2, {1.5, 2, 1234567, 4}), {0, 0, 2}), ids("t", 9, {5, 1})});
  LoggedLines log;
  harness_->test({batch_});
  EXPECT_THAT(log.lines, ElementsAre("x is value:", "1.5 2 ", "1.23457e+06 4 ",
                                     "sequence pos:", "[0 0 2 ]", "and ids:", "[5 1 ]"));
}

TEST_P(Core, ABiasMayServeNoiseContrastAndAFullLayer) {
  const std::string bias = R"(bias_parameter_name: "b")";
  const std::string nce = layer(
      "cost", "nce", bias + " neg_sampling_dist: [1, 0] num_neg_samples: 1" + in("x") + in("t"));
  const std::string full =
      layer("y", "fc", "size: 2 " + bias + in("x")) + layer("sum", "sum_cost", in("y"));
  for (const std::string& model : {nce + full, full + nce}) {
    // The true class, which is never noise, adds nothing.
    EXPECT_THAT(gradientOfBias(model, {dense("x", 1, {0}), ids("t", 2, {1})}),
                areNear({1 + 1.0F / 6, 1}));
  }
}

constexpr int kDraws = 20000;

// Within 4.5 standard deviations.
void expectShares(const std::vector<double>& counts, const std::vector<double>& shares) {
  for (size_t i = 0; i < shares.size(); ++i) {
    EXPECT_NEAR(counts[i], kDraws * shares[i],
                4.5 * std::sqrt(kDraws * shares[i] * (1 - shares[i])))
        << i;
  }
}

TEST_P(Core, SampledIdsFollowTheirRowsAndDifferBetweenBatches) {
  Floats row(300), rows;
  row[1] = 0.1F, row[7] = 0.4F, row[280] = 0.3F;  // the last column takes what is left
  for (int i = 0; i < kDraws / 10; ++i) rows.insert(rows.end(), row.begin(), row.end());
  Harness& harness = build(layer("y", "sampling_id", in("x")), {dense("x", 300, rows)}, true);
  harness.test(std::vector(10, batch_));
  const Floats& drawn = harness.predictions;
  std::vector<double> counts(row.size()), shares(row.begin(), row.end());
  shares.back() = 0.2;
  for (const float id : drawn) ++counts.at(static_cast<size_t>(id));
  expectShares(counts, shares);
  EXPECT_FALSE(std::equal(drawn.begin(), drawn.begin() + 50, drawn.begin() + kDraws / 10));
}

TEST_P(Core, NoiseFollowsItsDistributionAndDiffersBetweenBatches) {
  for (const std::vector<double>& shares :
       {std::vector{0.5, 0.0, 0.05, 0.3, 0.15}, std::vector(5, 0.2)}) {
    const std::string given =
        shares[1] > 0 ? "" : fmt::format("neg_sampling_dist: [{}]", fmt::join(shares, ", "));
    const std::string y =
        layer("y", "nce",
              R"(bias_parameter_name: "b" num_neg_samples: 100 )" + given + in("x") + in("t"));
    const Floats gradient =
        gradientOfBias(y, {dense("x", 1, Floats(kDraws / 100)),
                           sets("t", 5, std::vector<std::vector<int32_t>>(kDraws / 100))});
    std::vector<double> counts;
    for (size_t i = 0; i < shares.size(); ++i) {
      counts.push_back(gradient[i] * (0.5 + 100 * shares[i]) / 0.25);  // over that of one draw
    }
    expectShares(counts, shares);
    harness_->setValues({{"_y.w0", Floats(5)}, {"b", {-2, -1, 0, 1, 2}}});
    EXPECT_NE(2 * harness_->test({batch_}).cost, harness_->test({batch_, batch_}).cost);
  }
}

TEST_P(Core, ASparseWeightIsItsDenseMatrixAndKeepsItsPattern) {
  constexpr int kRows = 19, kColumns = 7;
  std::mt19937 random(1);
  const auto drawn = [&](int count, int oneIn) {
    Floats values(count);
    for (float& x : values) x = random() % oneIn == 0 ? static_cast<float>(random() % 9) / 8 : 0;
    return values;
  };
  const Floats matrix = drawn(kRows * kColumns, 3);
  const std::vector<Data> data = {dense("x", kRows, drawn(5 * kRows, 1))};
  const std::string model =
      layer("y", "fc", "size: 7" + in("x")) + layer("cost", "sum_cost", in("y"));
  build(model, data).setValues({{"_y.w0", matrix}});
  const double cost = harness_->train({batch_}).cost;
  const Floats stepped = harness_->values()["_y.w0"];
  for (const std::string format : {"csr", "csc"}) {
    Harness& harness =
        build(model + R"(parameters { name: "_y.w0" is_sparse: true need_compact: true format: ")" +
                  format + "\" }",
              data);
    gserver::SparsePattern& pattern = *harness.machine->pattern(0);
    harness.setValues({{"_y.w0", pattern.compact(matrix)}});
    EXPECT_EQ(std::ssize(pattern.indices()), std::ssize(matrix) - std::ranges::count(matrix, 0));
    EXPECT_NEAR(harness.train({batch_}).cost, cost, 1e-4);
    Floats wanted(matrix.size());
    for (int line = 0; line < pattern.lineCount(); ++line) {
      for (int e = pattern.offsets()[line]; e < pattern.offsets()[line + 1]; ++e) {
        const int index = pattern.indices()[e];
        wanted[e] = stepped[format == "csr" ? line * kColumns + index : index * kColumns + line];
      }
    }
    EXPECT_THAT(harness.values()["_y.w0"], areNear(wanted));
  }
}

TEST_P(Core, SparsePatternsAreDrawnEvenlyAndChecked) {
  gserver::SparsePattern& pattern =
      *build(layer("y", "fc", "size: 4" + in("x")) +
                 R"(parameters { name: "_y.w0" is_sparse: true format: "csr" size: 7 })",
             {dense("x", 2, {})})
           .machine->pattern(0);
  EXPECT_THAT(pattern.offsets(), ElementsAre(0, 3, 7));
  EXPECT_THAT(std::vector(pattern.indices().begin() + 3, pattern.indices().end()),
              ElementsAre(0, 1, 2, 3));
  EXPECT_THAT([&] { pattern.set({0, 1, 1}, {4}); }, failsWith("names column 4"));
  EXPECT_THAT([&] { pattern.set({0, 2, 1}, {0}); }, failsWith("offsets that rise"));
}

TEST_P(Core, BadModelsAndBatchesGetAnErrorThatNamesTheLayer) {
  const std::pair<std::string, std::string> cases[] = {
      {layer("y", "sum_to_one_norm", in("x")), "must have a positive"},
      {layer("y", "multi_binary_label_cross_entropy", in("x") + in("t")), "strictly between"},
      {layer("y", "resize", "size: 4" + in("x")), "2 x 3 values cannot be cut into rows of 4"},
      {layer("y", "trans", in("x")) + layer("z", "fc", "size: 1" + in("y")),
       R"(rows 2 wide, but layer "z" takes exactly 3)"},
      {selective(), "must select the same number"},
      {layer("y", "conv_shift", in("x") + in("s")), "odd width"},
      {layer("y", "cos_vm", in("x") + in("s")), "no multiple of 3"},
      {layer("y", "rotate", "height: 2 width: 1" + in("x")), "no whole number"},
      {layer("y", "prelu", "partial_sum: 2" + in("x")), "must divide"},
      {layer("y", "clip", in("x")), "must be below"},
      {layer("y", "featmap_expand", in("x")), "its size is 0"},
      {layer("y", "lambda_cost", in("x") + in("x")), "expected 1"},
      {layer("y", "nce", "neg_sampling_dist: [0.5, 0.2, 0.2]" + in("x") + in("t")), "add up to 1"},
      {layer("y", "nce", in("x") + in("x")), "needs a label"},
      {layer("y", "hsigmoid", in("x") + in("x")), "must be a data layer of ids"},
      {layer("y", "print", R"(user_arg: "%s %s")" + in("x")), "has 1 input(s)"},
      {layer("y", "mixed", term("x", "slice", "slices { start: 1 end: 4 }")),
       "no slice from 1 to 4"},
      {layer("y", "mixed", in("x") + R"(operator_confs { type: "dot_mul" input_indices: [0, 1] })"),
       "reads input 1"},
      {layer("y", "mixed", "size: 2" + term("t", "table")) +
           R"(parameters { name: "_y.w0" is_sparse: true format: "csr" })",
       "only an fc weight"},
  };
  const std::vector<Data> data = {dense("x", 3, {1, 2, 3, -1, 0, 1}), ids("t", 3, {0, 1}),
                                  sets("s", 4, {{0}, {1, 2}})};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { predict(bad.first, data); },
                ThrowsMessage<math::Error>(
                    testing::AllOf(HasSubstr(R"(layer "y")"), HasSubstr(bad.second))));
  }
}

INSTANTIATE_TEST_SUITE_P(On, Core, allDevices(), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tests
