#include <numeric>
#include <random>

#include "math/convolution_by_products.h"
#include "math/cpu/cpu_device.h"
#include "math/error.h"
#include "math/matrix.h"
#include "math/recorder.h"
#include "tests/gserver/gradient_check.h"

namespace tests {
namespace {

using Floats = std::vector<float>;
using testing::HasSubstr;
using testing::ThrowsMessage;

auto near(const Floats& wanted, float tolerance = 1e-5F) {
  return testing::Pointwise(testing::FloatNear(tolerance), wanted);
}

Floats counting(int count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

std::string layer(const std::string& name, const std::string& type, const std::string& fields) {
  return fmt::format(R"(layers {{ name: "{}" type: "{}" {} }})", name, type, fields);
}

// The images that feed the data layer "x".
struct Pictures {
  int channels, height, width;

  int size() const { return channels * height * width; }
  Harness::Setup setup(const std::string& layers, bool predicts) const {
    return {
        .model = layer("x", "data", fmt::format("height: {} width: {}", height, width)) + layers,
        .slots = {{SlotKind::kDense, size()}},
        .predicts = predicts};
  }
  Batch batch(const Floats& values) const {
    Batch made =
        randomBatch({{SlotKind::kDense, size()}}, static_cast<int>(values.size()) / size(), 0);
    made.slots[0].values = values;
    return made;
  }
};

class Image : public MachineTest {
 protected:
  // The values of the layer "y".
  Floats predict(const Pictures& x, const Floats& values, const std::string& layers) {
    Harness harness = make(x.setup(layers + R"(output_layer_names: "y")", true));
    harness.test({x.batch(values)});
    return harness.predictions;
  }

  // The gradient of the sum of "y" with respect to the one image, which it reads as "in".
  Floats gradient(const Pictures& x, const Floats& values, const std::string& layers) {
    const std::string biased =
        fmt::format(R"(bias_parameter_name: "b" height: {} width: {})", x.height, x.width);
    Harness harness = make(x.setup(
        layer("in", "addto", biased + in("x")) + layers + layer("cost", "sum_cost", in("y")),
        false));
    harness.train({x.batch(values)});
    Floats step = harness.values().at("b");
    for (float& each : step) each = -each;
    return step;
  }
};

std::string pool(const std::string& type, const std::string& more, const std::string& input = "x") {
  return layer("y", "pool",
               in(input, fmt::format(R"(pool_conf {{ pool_type: "{}" {} }})", type, more)));
}

TEST_P(Image, PoolingKeepsTheStoredSize) {
  const Pictures x{1, 3, 3};
  EXPECT_THAT(predict(x, counting(9), pool("max-projection", "size_x: 2 stride: 2 output_x: 1")),
              near({5}));
  EXPECT_THAT(predict(x, counting(9), pool("max-projection", "size_x: 2 stride: 2 output_x: 2")),
              near({5, 6, 8, 9}));
}

TEST_P(Image, AWindowOutsideTheImageGivesZeroAndNoGradient) {
  const std::string windows = "size_x: 2 stride: 2 padding: 1 size_y: 1 stride_y: 1 padding_y: 0";
  const Floats values = {-1, -2, -3, -5, -4};
  EXPECT_THAT(predict({1, 1, 5}, values, pool("max-projection", windows)), near({-1, -2, -4, 0}));
  EXPECT_THAT(predict({1, 1, 5}, values, pool("avg-projection", windows)),
              near({-1, -2.5, -4.5, 0}));
  EXPECT_THAT(gradient({1, 1, 5}, values, pool("max-projection", windows, "in")),
              near({1, 1, 0, 0, 1}));
  EXPECT_THAT(gradient({1, 1, 5}, values, pool("avg-projection", windows, "in")),
              near({1, 0.5, 0.5, 0.5, 0.5}));
}

TEST_P(Image, TheLibrarysPoolTypesRunAnywhere) {
  const auto pooled = [&](const std::string& type, const std::string& more) {
    return predict({1, 1, 1}, {-9}, pool(type, "size_x: 3 padding: 1 " + more));
  };
  EXPECT_THAT(pooled("cudnn-max-pool", ""), near({-9}));
  EXPECT_THAT(pooled("cudnn-avg-pool", "exclude_mode: false"), near({-9}));
  EXPECT_THAT(pooled("cudnn-avg-incl-pad-pool", ""), near({-1}));
  EXPECT_THAT(pooled("avg-projection", "exclude_mode: false"), near({-1}));
}

TEST_P(Image, TheFirstOfEqualMaximaTakesTheGradient) {
  EXPECT_THAT(gradient({1, 2, 4}, {0, 7, 1, 1, 7, 7, 1, 1},
                       pool("max-projection", "size_x: 2 stride: 2", "in")),
              near({0, 1, 1, 0, 0, 0, 0, 0}));
  EXPECT_THAT(gradient({1, 3, 4}, Floats(12, 2), pool("max-projection", "size_x: 3", "in")),
              near({1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
}

// Each plane is a slope, so the mean of a window and a blend of pixels are its value at their
// centre.
TEST_P(Image, MeansAndInterpolationFollowASlopeAtAnySize) {
  std::mt19937 random(0);
  const auto draw = [&](int most) { return 1 + static_cast<int>(random() % most); };
  const auto slopes = [](const Pictures& size, const auto& down, const auto& across) {
    Floats values;
    for (int i = 0; i < 2 * size.size(); ++i) {
      const int line = i / size.width, plane = line / size.height;
      values.push_back(static_cast<float>(plane + down(line % size.height) / 3.0 -
                                          across(i % size.width) / 7.0));
    }
    return values;
  };
  for (int trial = 0; trial < 6; ++trial) {
    const int window = draw(5), stride = draw(4);
    const Pictures y{draw(9), draw(12), draw(trial == 0 ? 400 : 20)};
    const Pictures x{y.channels, (y.height - 1) * stride + window, (y.width - 1) * stride + window};
    const Floats values = slopes(x, std::identity(), std::identity());
    const auto centre = [&](int i) { return i * stride + (window - 1) / 2.0; };
    EXPECT_THAT(
        predict(x, values,
                pool("avg-projection", fmt::format("size_x: {} stride: {}", window, stride))),
        near(slopes(y, centre, centre), 1e-3F));

    const Pictures z{x.channels, draw(30), draw(70)};
    const auto spread = [](int from, int to) {
      return [=](int i) { return i * (from - 1.0) / std::max(to - 1, 1); };
    };
    const std::string sizes =
        fmt::format("bilinear_interp_conf {{ out_size_y: {} out_size_x: {} }}", z.height, z.width);
    EXPECT_THAT(predict(x, values, layer("y", "bilinear_interp", in("x", sizes))),
                near(slopes(z, spread(x.height, z.height), spread(x.width, z.width)), 1e-3F));
  }
}

TEST_P(Image, MaxPoolingLetsDivergenceReachTheCost) {
  for (const char* windows : {"size_x: 2 stride: 2", "size_x: 4 stride: 2 padding: 1"}) {
    const std::string logs =
        layer("logs", "addto", R"(active_type: "log" height: 2 width: 2)" + in("x"));
    Harness harness = make(Pictures{1, 2, 2}.setup(
        logs + pool("max-projection", windows, "logs") + layer("cost", "sum_cost", in("y")),
        false));
    EXPECT_THAT(
        [&] {
          harness.test({Pictures{1, 2, 2}.batch({5, -1, 2, 3})});
        },
        ThrowsMessage<math::Error>(HasSubstr("diverged")));
  }
}

TEST_P(Image, TheMaskHoldsEachMaximumsPlace) {
  const std::string pooled = R"(pool_conf { pool_type: "max-pool-with-mask" size_x: 2 stride: 2 })";
  EXPECT_THAT(predict({2, 2, 2}, {0, 1, 5, 5, 2, 3, 1, 0},
                      layer("pool", "pool", in("x", pooled)) +
                          layer("y", "addto", in("pool", R"(input_layer_argument: "mask")"))),
              near({2, 1}));
}

TEST_P(Image, APyramidAlwaysHasItsBins) {
  const std::string spp = R"(spp_conf { pool_type: "max-projection" pyramid_height: 3 })";
  EXPECT_THAT(predict({1, 3, 3}, counting(9), layer("y", "spp", in("x", spp))),
              near({9, 1, 3, 7, 9, 0, 0, 0, 0, 0, 1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9}));
}

TEST_P(Image, CropTakesAShapeAndKeepsEarlierAxesWhole) {
  // The size is the target's, as the original stored it.
  EXPECT_THAT(
      predict({2, 2, 3}, counting(12),
              layer("y", "crop", "size: 2 axis: 2 offset: 1 shape: [0, 1, 1, 2]" + in("x"))),
      near({5, 6, 11, 12}));
}

TEST_P(Image, SwitchOrderPutsChannelsLast) {
  for (const char* axes : {"height_axis: 0 width_axis: [1, 2, 3] } size: 8",
                           "height_axis: [0, 1] width_axis: [2, 3] } size: 4",
                           "height_axis: [0, 1, 2] width_axis: 3 } size: 2"}) {
    EXPECT_THAT(predict({2, 2, 2}, counting(16),
                        layer("y", "switch_order", in("x") + "reshape_conf {" + axes)),
                near({1, 5, 2, 6, 3, 7, 4, 8, 9, 13, 10, 14, 11, 15, 12, 16}));
  }
}

TEST_P(Image, BlockExpandWorksOutAnUndeclaredShape) {
  const std::string blocks =
      "block_expand_conf { channels: 1 block_x: 3 block_y: 1 stride_x: 3 stride_y: 1 }";
  const std::string firstOfEach = layer("y", "seqlastins", "select_first: true" + in("rows"));
  // Twelve pixels are 4 high and 3 wide.
  EXPECT_THAT(predict({1, 1, 12}, counting(24),
                      layer("flat", "addto", in("x")) +
                          layer("rows", "blockexpand", in("flat", blocks)) + firstOfEach),
              near({1, 2, 3, 13, 14, 15}));
}

TEST_P(Image, AConvolutionTermShowsItsShapeToConsumers) {
  const std::string conv = R"(input_parameter_name: "w" proj_conf { type: "conv" num_filters: 1
                              conv_conf { filter_size: 1 } })";
  EXPECT_THAT(predict({1, 2, 6}, counting(12),
                      R"(parameters { name: "w" initial_mean: 2 initial_std: 0 })" +
                          layer("mix", "mixed", in("x", conv)) +
                          pool("max-projection", "channels: 1 size_x: 2 stride: 2", "mix")),
              near({16, 20, 24}));
}

TEST_P(Image, AnOperatorGivesEachRowItsOwnFilters) {
  const std::string conv = R"(operator_confs { type: "conv" input_indices: [0, 1] output_size: 1
                              num_filters: 1 conv_conf { filter_size: 2 } })";
  EXPECT_THAT(predict({1, 2, 2}, counting(8), layer("y", "mixed", in("x") + in("x") + conv)),
              near({30, 174}));
}

TEST_P(Image, ABoxBeyondTheImageIsAnError) {
  const auto scaled = [&](const Floats& box) {
    return predict(
        {1, 2, 3}, box,
        layer("y", "scale_sub_region", in("x", "scale_sub_region_conf { value: 10 }") + in("x")));
  };
  EXPECT_THAT(scaled({1, 1, 2, 2, 2, 3}), near({1, 1, 2, 2, 20, 30}));
  for (const Floats& box : {Floats{1, 1, 1, 3, 1, 1}, {0, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1.5, 2}}) {
    EXPECT_THAT([&] { scaled(box); }, ThrowsMessage<math::Error>(testing::AllOf(
                                          HasSubstr(R"(layer "y")"), HasSubstr("1 x 2 x 3"))));
  }
}

const Pictures kNormalised{2, 1, 2};

Harness::Setup batchNorm(const std::string& more) {
  return kNormalised.setup(
      layer("y", "batch_norm",
            R"(moving_average_fraction: 0.5 active_type: "square")" + more + in("x")) +
          layer("cost", "sum_cost", in("y")),
      false);
}

TEST_P(Image, BatchNormMeasuresJustTheLiveRowsOfTheWholeBatch) {
  Harness harness = make(batchNorm(""));
  // The second batch leaves rows of the first in memory.
  harness.train(
      {kNormalised.batch(counting(4 * 500)), kNormalised.batch({1, 3, 0, 0, 5, 7, 0, 8})});
  const double spread = (500.0 * 500 - 1) / 12 * 16 + 0.25;
  EXPECT_THAT(harness.values().at("_y.w1"), near({999.5 / 4 + 2, 1001.5 / 4 + 1}, 1e-3));
  EXPECT_THAT(
      harness.values().at("_y.w2"),
      near({static_cast<float>(spread / 4 + 2.5), static_cast<float>(spread / 4 + 6)}, 0.1));
}

TEST_P(Image, TestingChangesNoStatistic) {
  Harness harness = make(batchNorm(" use_global_stats: false"));
  const Values before = harness.values();
  EXPECT_NEAR(harness.test({kNormalised.batch(counting(12))}).cost, 12, 1e-3);
  EXPECT_EQ(harness.values(), before);
}

INSTANTIATE_TEST_SUITE_P(On, Image, allDevices(), [](const auto& info) { return info.param; });

TEST(ImageSettings, AreRefusedWithTheirCause) {
  const auto conv = [](const std::string& more) {
    return layer("y", "exconv", "num_filters: 4" + in("x", "conv_conf {" + more + "}"));
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {conv("filter_size: 6"), "spans 6 pixels does not fit 4"},
      {conv("filter_size: 1 stride: 0"), "stride 0"},
      {conv("filter_size: 1 padding: 4000000000"), "padding 4000000000"},
      {conv("filter_size: 1 padding: 60000"), "more than 2000000000 values"},
      {conv("filter_size: 1 groups: 4"), "must divide its 2 channels"},
      {conv("filter_size: 1 groups: 0"), "groups is 0"},
      {conv("filter_size: 1 channels: 3"), "not 3 channel(s)"},
      {conv("filter_size: 1 output_x: 9"), "output_x is 9"},
      {conv("filter_size: 1 filter_channels: 1"), "filter_channels is 1"},
      {pool("max-projection", "size_x: 2 output_x: 7"), "output_x is 7"},
      {pool("median", "size_x: 2"), "the choices are"},
      {layer("y", "spp", in("x", R"(spp_conf { pool_type: "max-projection" pyramid_height: 99 })")),
       "pyramid_height is 99"},
      {layer("y", "maxout", in("x", "maxout_conf { groups: 3 }")), "groups is 3"},
      {layer("y", "crop", "offset: 3 shape: [0, 2, 2, 2]" + in("x")),
       "not within an image of 2 x 4 x 5"},
      {layer("y", "pad", in("x", "pad_conf { pad_h: 1 }")), "two numbers each"},
      {layer("y", "bilinear_interp", in("x")), "is empty"},
      {layer("y", "bilinear_interp",
             in("x", "bilinear_interp_conf { out_size_y: 1 out_size_x: 20000000 }")),
       "a side of 20000000 pixels"},
      {layer("y", "batch_norm", "epsilon: 1e-7" + in("x")), "epsilon"},
      {layer("y", "batch_norm", in("x")) + R"(parameters { name: "_y.w1" is_static: false })",
       "static"},
  };
  const auto device = math::openCpuDevice(poolFor("cpu"));
  for (const auto& [model, cause] : cases) {
    const Harness::Setup setup = Pictures{2, 4, 5}.setup(model, false);
    EXPECT_THAT(
        [&] { Harness(*device, poolFor("cpu"), setup); },
        ThrowsMessage<math::Error>(testing::AllOf(HasSubstr(R"(layer "y")"), HasSubstr(cause))));
  }
}

// The CPU's own methods and the GPUs' fallback share no code, so each checks the other.
TEST(Convolution, AgreesWithProductsInLittleRoomOnRandomShapes) {
  using Pass = math::Convolution::Pass;
  const auto device = math::openCpuDevice(poolFor("cpu3"));
  std::mt19937 random(1);
  const auto draw = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  const auto matrix = [&](int64_t rows, int64_t columns, uint32_t seed) {
    auto made = math::Matrix::create(*device, rows, columns);
    std::mt19937 own(seed);
    Floats values(rows * columns);
    for (float& value : values) value = static_cast<float>(own() % 2001) / 1000 - 1;
    device->write(made->view(), values.data());
    return made;
  };
  for (int round = 0; round < 150; ++round) {
    const int square = round % 2 == 0 ? 0 : 2 * draw(1, 2) + 1;
    const auto slide = [&] {
      math::Slide s{draw(1, 18), draw(1, 5), draw(1, 4), draw(0, 5), draw(1, 3)};
      if (square > 0) s = {s.size, square, 1, s.padding, 1};
      const int reach = (s.window - 1) * s.dilation + 1;
      s.size = std::max(s.size, reach - 2 * s.padding);
      s.positions = (s.size + 2 * s.padding - reach) / s.stride + 1;
      return s;
    };
    const int groups = draw(1, 2);
    const math::ConvolutionShape shape{groups * draw(1, 36), groups * draw(1, 36), groups, slide(),
                                       slide()};
    const int rows = draw(1, 7);
    const auto images = [&] { return matrix(rows, shape.channels * shape.pixels(), 1); };
    const auto outputs = [&] { return matrix(rows, shape.filters * shape.positions(), 2); };
    const auto weights = [&] {
      return matrix(1, shape.taps() * shape.filters * shape.groupChannels(), 3);
    };
    const auto pass = static_cast<Pass>(round % 3);
    const auto result = [&] {
      return pass == Pass::kOutput          ? outputs()
             : pass == Pass::kImageGradient ? images()
                                            : weights();
    };
    const auto a = pass == Pass::kImageGradient ? outputs() : images();
    const auto b = pass == Pass::kWeightGradient ? outputs() : weights();
    const auto got = result(), wanted = result();

    math::Convolution convolution{pass, shape, got->view(), draw(0, 1) == 1, a->view(), b->view()};
    std::vector<math::Wave> waves = {{{{{.work = convolution, .origin = "the test"}}}}};
    convolution.c = wanted->view();
    const math::ConvolutionByProducts products(convolution, int64_t{1} << draw(8, 18));
    const auto workspace = device->allocate(products.workspaceBytes());
    for (const auto& step : products.operations(*workspace, "")) waves.push_back({{{step}}});
    device->compile(std::move(waves), {})->runOnce();

    const auto all = [](math::Matrix& m) { return m.hostRows(0, m.view().rows); };
    float largest = 0, worst = 0;
    for (size_t i = 0; i < all(*got).size(); ++i) {
      largest = std::max(largest, std::abs(all(*wanted)[i]));
      const float difference = std::abs(all(*got)[i] - all(*wanted)[i]);
      if (!(difference <= worst)) worst = std::isnan(difference) ? INFINITY : difference;
    }
    EXPECT_LE(worst, 2e-5F * largest) << "round " << round;
  }
}

}  // namespace
}  // namespace tests
