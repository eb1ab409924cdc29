// Finite differences against the gradient of every layer type and activation in the tables.
#include <fmt/core.h>

#include <cmath>

#include "gserver/layers/finishing.h"
#include "gserver/layers/layer_types.h"
#include "tests/gserver/harness.h"

namespace tests {
namespace {

// Trainable inputs of every kind, for the layer "y" under test.
constexpr const char* kInputs = R"(
  layers { name: "dense" type: "data" }
  layers { name: "id" type: "data" }
  layers { name: "tags" type: "data" }
  layers { name: "counts" type: "data" }
  layers { name: "words" type: "data" }
  layers { name: "text" type: "data" }
  layers { name: "weight" type: "data" }
  layers { name: "a" type: "fc" size: 5 active_type: "tanh" inputs { input_layer_name: "dense" } }
  layers { name: "b" type: "fc" size: 5 active_type: "sigmoid" inputs { input_layer_name: "counts" } }
  layers { name: "one" type: "fc" size: 1 inputs { input_layer_name: "dense" } }
  layers { name: "steps" type: "mixed" size: 3
           inputs { input_layer_name: "words" proj_conf { type: "table" } } }
  layers { name: "nested" type: "fc" size: 3 inputs { input_layer_name: "text" } }
)";
const std::vector<SlotType> kSlots = {
    {SlotKind::kDense, 5},
    {SlotKind::kIndex, 5},
    {SlotKind::kSparseBinary, 5},
    {SlotKind::kSparseFloat, 6},
    {SlotKind::kIndex, 40, SequenceLevel::kSequence},
    {SlotKind::kDense, 2, SequenceLevel::kNested},
    {SlotKind::kDense, 1},
};

struct Case {
  std::string type;
  std::string fields;
  std::string elsewhere = {};  // more of the model
};

std::string in(const std::string& name, const std::string& more = "") {
  return fmt::format(R"( inputs {{ input_layer_name: "{}" {} }} )", name, more);
}
std::string term(const std::string& name, const std::string& type, const std::string& more = "") {
  return in(name, fmt::format(R"(proj_conf {{ type: "{}" {} }})", type, more));
}

std::vector<Case> allCases() {
  const std::string bias = R"( bias_parameter_name: "bias" )";
  const std::string shared = R"(input_parameter_name: "table" proj_conf { type: "table" })";
  std::vector<Case> cases = {
      {"fc", "size: 3" + bias + in("a") + in("dense") + in("tags") + in("b") + in("counts")},
      {"fc", "size: 3" + in("a") + in("a")},
      {"fc", "size: 1" + in("tags") + in("counts"),
       R"(parameters { name: "_y.w1" sparse_update: true })"},
      {"mixed", "size: 5" + bias + term("a", "identity") + term("id", "table") +
                    term("b", "trans_fc") + term("tags", "trans_fc") + term("one", "fc")},
      {"mixed", "size: 2" + term("a", "identity_offset", "offset: 1") +
                    term("a", "identity_offset", "offset: 2")},
      {"mixed", "size: 4" + in("id", shared) + in("id", shared),
       R"(parameters { name: "table" sparse_update: true })"},
      {"mixed", term("steps", "context", "context_length: 3")},
      {"mixed",
       term("nested", "context", "context_start: -1 context_length: 4 trainable_padding: true")},
      {"addto", bias + in("a") + in("b") + in("tags")},
      {"addto", "drop_rate: 0 error_clipping_threshold: 100" + in("a")},
      {"concat", in("a") + in("dense") + in("b") + in("counts")},
      {"concat", R"(active_type: "tanh")" + in("a") + in("one") + in("a")},
      {"slope_intercept", "slope: -1.5 intercept: 0.5" + in("a")},
      {"scaling", in("one") + in("a")},
      {"dot_prod", in("a") + in("b")},
      {"dot_prod", in("a") + in("a")},
      {"cos", "cos_scale: 2" + in("a") + in("b")},
      {"cos", in("dense") + in("b")},
      {"max", bias + in("steps")},
      {"max", R"(trans_type: "seq")" + in("nested")},
      {"average", in("steps")},
      {"average", R"(average_strategy: "squarerootn" trans_type: "seq")" + in("nested")},
      {"average", R"(average_strategy: "sum")" + in("nested")},
      {"seqlastins", in("steps")},
      {"seqlastins", R"(select_first: true trans_type: "seq")" + in("nested")},
      {"square_error", in("a") + in("dense") + in("weight")},
      {"square_error", in("a") + in("tags")},
      {"multi-class-cross-entropy", in("b") + in("id") + in("weight")},
      {"multi_binary_label_cross_entropy", in("b") + in("tags")},
      {"multi_binary_label_cross_entropy", in("b") + in("id")},
      {"multi_binary_label_cross_entropy", in("b") + in("dense")},
      {"sum_cost", in("steps")},
  };
  for (const auto& activation : gserver::activations()) {
    const bool needsPositive =
        activation.name == "log" || activation.name == "sqrt" || activation.name == "reciprocal";
    cases.push_back({"addto", fmt::format(R"(active_type: "{}")", activation.name) +
                                  in(needsPositive ? "b" : "a")});
  }
  return cases;
}

std::string modelOf(const Case& test) {
  const auto type = std::ranges::find(gserver::layerTypes(), test.type, &gserver::LayerType::name);
  std::string model = fmt::format(R"({} layers {{ name: "y" type: "{}" {} }} {})", kInputs,
                                  test.type, test.fields, test.elsewhere);
  if (type->trait == gserver::LayerType::kCost) return model;
  return model + R"(layers { name: "mixer" type: "fc" size: 2 active_type: "tanh" )" + in("y") +
         R"(} layers { name: "cost" type: "sum_cost" )" + in("mixer") + "}";
}

TEST(Gradient, EveryLayerTypeHasACase) {
  const auto cases = allCases();
  for (const auto& type : gserver::layerTypes()) {
    const bool hasNoGradient = type.name == "data" || type.name == "maxid";
    EXPECT_EQ(std::ranges::count(cases, type.name, &Case::type) == 0, hasNoGradient) << type.name;
  }
}

class Gradient : public DeviceTest,
                 public testing::WithParamInterface<std::tuple<std::string, size_t>> {
  void SetUp() override { useDevice(std::get<0>(GetParam())); }
};

TEST_P(Gradient, MatchesFiniteDifferences) {
  Harness harness(*device_, *pool_, {modelOf(allCases()[std::get<1>(GetParam())]), kSlots});
  const Batch batch = randomBatch(kSlots, 6, 3);
  const Values start = harness.values();
  harness.train({batch});  // at rate 1, a step is the gradient
  const Values stepped = harness.values();

  int moved = 0;
  for (const auto& [name, values] : start) {
    // The gradient plus a fixed pattern, so that an element wrongly left at 0 shows as well.
    std::vector<float> direction(values.size());
    double slope = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const float gradient = values[i] - stepped.at(name)[i];
      direction[i] = std::tanh(gradient) + std::sin(static_cast<float>(i * i + 1)) / 2;
      slope += gradient * direction[i];
    }
    constexpr float kStep = 1e-3F;
    const auto costAt = [&, &name = name](float distance) {
      Values there = start;
      for (size_t i = 0; i < direction.size(); ++i) there[name][i] += distance * direction[i];
      harness.setValues(there);
      return harness.test({batch}).cost;
    };
    EXPECT_NEAR((costAt(kStep) - costAt(-kStep)) / (2 * kStep), slope,
                0.003 + 0.005 * std::abs(slope))
        << name;
    moved += std::abs(slope) > 0.02 && !name.starts_with("_mixer") ? 1 : 0;
  }
  EXPECT_GT(moved, 0);
}

INSTANTIATE_TEST_SUITE_P(
    On, Gradient, testing::Combine(allDevices(), testing::Range(size_t{0}, allCases().size())),
    [](const auto& info) {
      std::string type = allCases()[std::get<1>(info.param)].type;
      std::ranges::replace(type, '-', '_');
      return fmt::format("{}_{}_{}", std::get<0>(info.param), type, std::get<1>(info.param));
    });

}  // namespace
}  // namespace tests
