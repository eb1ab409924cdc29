// Batch normalisation, and the two kinds of normalisation across channels.
#include <array>
#include <cmath>
#include <utility>

#include "gserver/cluster/across_ranks.h"
#include "gserver/config_errors.h"
#include "gserver/layers/image/image_shape.h"
#include "gserver/layers/image/types.h"
#include "gserver/layers/recipes.h"
#include "math/kernels/image/kernels.h"

namespace gserver::image {
namespace {

// What sumChannelRuns gives. The runs follow from the shape alone, and so does every rounding.
struct ChannelSums {
  ChannelSums(Step& step, int channels, const View& a, const View& b, const View& centres) {
    constexpr int64_t kValuesInRun = 1024;
    constexpr int64_t kLongestRun = 32;
    const int64_t pixels = a.columns / channels;
    const int64_t length = std::clamp<int64_t>(kValuesInRun / pixels, 1, kLongestRun);
    runs = static_cast<int>((a.rows + length - 1) / length);
    sums = step.scratchLike({.rows = int64_t{runs} * channels, .columns = 2});
    step.launch(kernels::sumChannelRuns, sums.columnRange(0, pixels), assign(sums), a, b, centres,
                a.liveCount(), static_cast<int>(a.rows), static_cast<int>(length), channels);
  }

  View sums;
  int runs;
};

Target toGradientIfTrained(Step& step, const Parameter* parameter) {
  return parameter != nullptr && parameter->isTrained ? step.toGradient(*parameter) : Target{};
}

// y = scale * (x - mean) / sqrt(variance + epsilon) + shift, for each channel.
// The layer lists its input three times: for the scale, the moving mean and the moving variance.
class BatchNorm final : public Layer {
 public:
  explicit BatchNorm(LayerSetup& setup)
      : x_(setup.values(0)),
        channels_(readChannels(x_, *inputConfig(setup).mutable_image_conf())),
        pixels_(static_cast<int>(x_.width / channels_)),
        epsilon_(static_cast<float>(setup.config().epsilon())),
        kept_(static_cast<float>(setup.config().moving_average_fraction())),
        testsByBatch_(setup.config().has_use_global_stats() && !setup.config().use_global_stats()),
        scale_(declare(setup, 0)),
        movingMean_(declare(setup, 1)),
        movingVariance_(declare(setup, 2)),
        shift_(setup.bias(channels_)),
        y_(setup.output(x_.width)) {
    if (setup.network().isTraining || testsByBatch_) statistics_ = BatchStatistics(setup);
    if (!(epsilon_ >= 1e-5F) || std::isinf(epsilon_)) {
      throw math::Error("epsilon is {}, but it must be 1e-05 or more", epsilon_);
    }
    if (!(kept_ >= 0 && kept_ <= 1)) {
      throw math::Error("moving_average_fraction is {}, but it must be from 0 to 1", kept_);
    }
    Signal& y = *setup.declaredOutput();
    y.imageHeight = x_.imageHeight;
    y.imageWidth = x_.imageWidth;
  }

  void forward(Step& step) override {
    const View x = step.value(x_);
    means_ = step.value(movingMean_);
    View variances = step.value(movingVariance_);
    if (step.isTraining() || testsByBatch_) {
      BatchStatistics::Moments moving{means_, variances};
      if (!step.isTraining()) moving = {};
      means_ = scratchRow(step, channels_);
      variances = scratchRow(step, channels_);
      const auto atOnce = [&](const View& view) {
        return statistics_.isShared() ? Target{} : update(view);
      };
      const auto [sums, runs] = ChannelSums(step, channels_, x, {}, {});
      step.map(kernels::batchNormMeasure, assign(means_), assign(variances), atOnce(moving.means),
               atOnce(moving.variances), sums, x, x.liveCount(), static_cast<int>(x.rows), pixels_,
               runs, kept_);
      statistics_.poolMoments(step, x, {means_, variances}, moving, kept_);
    }
    factors_ = scratchRow(step, channels_);
    inverses_ = scratchRow(step, channels_);
    step.map(kernels::batchNormFactors, assign(factors_), assign(inverses_), variances,
             step.value(scale_), epsilon_);
    step.map(kernels::batchNormForward, assign(step.value(y_)), x, means_, factors_,
             step.value(shift_), pixels_);
  }

  void backward(Step& step) override {
    const View x = step.value(x_);
    const View dy = step.gradient(y_);
    const auto [sums, runs] = ChannelSums(step, channels_, dy, x, means_);
    const View levels = scratchRow(step, channels_);
    const View slopes = scratchRow(step, channels_);
    step.map(kernels::batchNormGradients, assign(levels), assign(slopes),
             toGradientIfTrained(step, &scale_), toGradientIfTrained(step, shift_), sums, inverses_,
             x.liveCount(), static_cast<int>(x.rows), pixels_, runs);
    if (!x_.needsGradient) return;
    statistics_.poolMeans(step, x, levels, slopes);
    step.map(kernels::batchNormBackward, step.toGradient(x_), dy, x, means_, factors_, levels,
             slopes, pixels_);
  }

 private:
  // Only the channels matter, so a row may be flat, an image or a volume.
  static int readChannels(const Signal& x, paddle::ImageConfig& config) {
    if (config.channels() == 0) {
      config.set_channels(x.imageHeight > 0 ? declaredShapeOf(x).channels : x.width);
    }
    if (x.width % config.channels() != 0) {
      throw math::Error("its {} channels do not divide the {} values of \"{}\"", config.channels(),
                        x.width, x.name);
    }
    if (!config.has_img_size()) config.set_img_size(x.width / config.channels());
    return static_cast<int>(config.channels());
  }

  const Parameter& declare(LayerSetup& setup, int input) const {
    paddle::LayerConfig& layer = setup.config();
    if (setup.inputCount() == input) {
      layer.add_inputs()->set_input_layer_name(layer.inputs(0).input_layer_name());
    }
    if (&setup.input(input) != &setup.input(0)) throw math::Error("its inputs must be one layer");
    paddle::ParameterConfig& config = weightConfig(setup, input);
    if (!config.has_initial_std()) {
      if (input == 0 && !config.has_initial_mean()) config.set_initial_mean(1);
      config.set_initial_std(0);
    }
    if (input > 0 && !config.has_is_static()) config.set_is_static(true);
    if (input > 0 && !config.is_static()) {
      throw math::Error("parameter \"{}\" holds moving statistics, so it must be static",
                        config.name());
    }
    return setup.weight(input, 1, channels_);
  }

  const Signal& x_;
  int channels_, pixels_;
  float epsilon_, kept_;
  bool testsByBatch_;
  const Parameter &scale_, &movingMean_, &movingVariance_;
  const Parameter* shift_;
  const Signal& y_;
  BatchStatistics statistics_;
  View means_, factors_, inverses_;
};

// y[c] = x[c] * (1 + scale * the sum of x^2 over a window of channels)^-power
class ResponseNorm final : public Layer {
 public:
  ResponseNorm(LayerSetup& setup, const paddle::NormConfig& config, const Shape& shape)
      : x_(setup.values(0)),
        y_(outputImage(setup, shape)),
        pixels_(shape.pixels()),
        below_(static_cast<int>((config.size() - 1) / 2)),
        above_(static_cast<int>(config.size() / 2)),
        scale_(static_cast<float>(config.scale())),
        power_(static_cast<float>(config.pow())) {
    if (config.size() == 0) throw math::Error("its window needs a size of 1 or more");
    if (!std::isfinite(scale_ + power_)) throw math::Error("scale and pow must be finite");
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    factors_ = x_.needsGradient ? step.scratchLike(y) : View{};
    slopes_ = x_.needsGradient ? step.scratchLike(y) : View{};
    step.map(kernels::responseNormForward, assign(y), assign(factors_), assign(slopes_),
             step.value(x_), pixels_, below_, above_, scale_, power_);
  }

  void backward(Step& step) override {
    step.map(kernels::responseNormBackward, step.toGradient(x_), step.gradient(y_), factors_,
             slopes_, step.value(x_), pixels_, below_, above_, scale_, power_);
  }

 private:
  const Signal &x_, &y_;
  int pixels_, below_, above_;
  float scale_, power_;
  View factors_, slopes_;
};

// y[c] = gain[c] * x[c] / the length of x over the channels of its pixel
class CrossChannelNorm final : public Layer {
 public:
  CrossChannelNorm(LayerSetup& setup, const paddle::NormConfig& /*config*/, const Shape& shape)
      : x_(setup.values(0)),
        y_(outputImage(setup, shape)),
        shape_(shape),
        gains_(setup.weight(0, shape.channels, 1)) {}

  void forward(Step& step) override {
    const View y = step.value(y_);
    units_ = step.scratchLike(y);
    inverses_ = step.scratchLike(y.columnRange(0, shape_.pixels()));
    step.launch(kernels::crossChannelNormForward, inverses_, assign(y), assign(units_),
                assign(inverses_), step.value(x_), step.value(gains_), shape_.channels);
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    if (x_.needsGradient) {
      step.launch(kernels::crossChannelNormBackward, inverses_, step.toGradient(x_), dy, units_,
                  inverses_, step.value(gains_), shape_.channels);
    }
    if (!gains_.isTrained) return;
    const auto [sums, runs] = ChannelSums(step, shape_.channels, dy, units_, {});
    step.map(kernels::totalChannelProducts, step.toGradient(gains_), sums, runs);
  }

 private:
  const Signal &x_, &y_;
  Shape shape_;
  const Parameter& gains_;
  View units_, inverses_;
};

struct NormType {
  std::string_view name;
  std::unique_ptr<Layer> (*make)(LayerSetup&, const paddle::NormConfig&, const Shape&);
};

template <class Norm>
std::unique_ptr<Layer> make(LayerSetup& setup, const paddle::NormConfig& config,
                            const Shape& shape) {
  return std::make_unique<Norm>(setup, config, shape);
}

}  // namespace

std::unique_ptr<Layer> makeBatchNorm(LayerSetup& setup) {
  return std::make_unique<BatchNorm>(setup);
}

std::unique_ptr<Layer> makeNorm(LayerSetup& setup) {
  constexpr auto kTypes = std::to_array<NormType>(
      {{"cmrnorm-projection", make<ResponseNorm>}, {"cross-channel-norm", make<CrossChannelNorm>}});
  paddle::NormConfig& config = *inputConfig(setup).mutable_norm_conf();
  const NormType& type = findByName(kTypes, config.norm_type(), "norm type");
  if (config.blocked()) throw math::Error("blocked must be false");
  const Shape shape = readShape(setup.values(0), config);
  requireStated("output_x", config.output_x(), shape.width);
  requireStated("output_y", config.output_y(), shape.height);
  config.set_output_x(shape.width);
  config.set_size(config.size());
  config.set_scale(config.scale());
  config.set_pow(config.pow());
  return type.make(setup, config, shape);
}

}  // namespace gserver::image
