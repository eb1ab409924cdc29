#include "tests/gserver/gradient_check.h"

#include <cmath>

#include "math/error.h"
#include "tests/gserver/on_ranks.h"

namespace tests {

std::string in(const std::string& name, const std::string& more) {
  return fmt::format(R"( inputs {{ input_layer_name: "{}" {} }} )", name, more);
}
std::string term(const std::string& name, const std::string& type, const std::string& more) {
  return in(name, fmt::format(R"(proj_conf {{ type: "{}" {} }})", type, more));
}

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

std::string modelOf(const Case& test) {
  const auto type = std::ranges::find(gserver::layerTypes(), test.type, &gserver::LayerType::name);
  std::string model = fmt::format(R"({} {} layers {{ name: "y" type: "{}" {} }} {})", kInputs,
                                  test.before, test.type, test.fields, test.elsewhere);
  if (type->trait == gserver::LayerType::kCost) return model;
  return model + R"(layers { name: "mixer" type: "fc" size: 2 active_type: "tanh" )" + in("y") +
         R"(} layers { name: "cost" type: "sum_cost" )" + in("mixer") + "}";
}

std::vector<SlotType> slotsOf(const Case& test) {
  std::vector<SlotType> slots = kSlots;
  slots.insert(slots.end(), test.moreSlots.begin(), test.moreSlots.end());
  return slots;
}

TEST(Gradient, EveryCaseTrainsAlikeOnThreeRanksOrIsRefused) {
  for (const Case& test : gradientSuite().cases) {
    SCOPED_TRACE(test.type + test.fields);
    try {
      expectSameOnRanks(3, {modelOf(test), slotsOf(test), "learning_rate: 0.005"});
    } catch (const math::Error& error) {
      EXPECT_THAT(error.what(),
                  testing::ContainsRegex("one rank, since (it transposes|its rows may span)"));
    }
  }
}

TEST(Gradient, EveryLayerTypeHasACase) {
  const auto [types, withoutGradient, cases] = gradientSuite();
  for (const auto& type : types) {
    const bool hasNoGradient = std::ranges::count(withoutGradient, type.name) > 0;
    EXPECT_EQ(std::ranges::count(cases, type.name, &Case::type) == 0, hasNoGradient) << type.name;
  }
}

class Gradient : public DeviceTest,
                 public testing::WithParamInterface<std::tuple<std::string, size_t>> {
  void SetUp() override { useDevice(std::get<0>(GetParam())); }
};

TEST_P(Gradient, MatchesFiniteDifferences) {
  const Case test = gradientSuite().cases[std::get<1>(GetParam())];
  const std::vector<SlotType> slots = slotsOf(test);
  Harness harness(*device_, *pool_, {modelOf(test), slots});
  const Batch batch = randomBatch(slots, 6, 3);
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

INSTANTIATE_TEST_SUITE_P(On, Gradient,
                         testing::Combine(allDevices(),
                                          testing::Range(size_t{0}, gradientSuite().cases.size())),
                         [](const auto& info) {
                           std::string type = gradientSuite().cases[std::get<1>(info.param)].type;
                           std::ranges::replace(type, '-', '_');
                           return fmt::format("{}_{}_{}", std::get<0>(info.param), type,
                                              std::get<1>(info.param));
                         });

}  // namespace
}  // namespace tests
