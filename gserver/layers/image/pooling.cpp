// Maxima and means over windows of pixels, and maxima over channels.
#include <array>

#include "gserver/config_errors.h"
#include "gserver/layers/image/image_shape.h"
#include "gserver/layers/image/types.h"
#include "math/windows.h"

namespace gserver::image {
namespace {

enum class Summary : uint8_t { kMaximum, kMean, kMeanWithPadding };

struct PoolType {
  std::string_view name;
  Summary summary;
};

constexpr std::string_view kPlainMean = "avg-projection";
constexpr std::string_view kMaximumWithMask = "max-pool-with-mask";
constexpr auto kPoolTypes = std::to_array<PoolType>({
    {"max-projection", Summary::kMaximum},
    {kPlainMean, Summary::kMean},
    {kMaximumWithMask, Summary::kMaximum},
    {"cudnn-max-pool", Summary::kMaximum},
    {"cudnn-avg-pool", Summary::kMean},
    {"cudnn-avg-incl-pad-pool", Summary::kMeanWithPadding},
});

// y holds the results of each level of windows in turn. A plain pooling layer has one level.
class Pooling final : public Layer {
 public:
  Pooling(const Signal& x, const Signal& y, const Signal* mask, Summary summary,
          std::vector<math::Windows> levels)
      : x_(x), y_(y), mask_(mask), summary_(summary), levels_(std::move(levels)) {
    constexpr int64_t kMostPixels = 1 << 24;  // a float holds each winner's place
    if (summary == Summary::kMaximum && pixels() > kMostPixels) {
      throw math::Error("its images have {} pixels, but max pooling takes {} at most", pixels(),
                        kMostPixels);
    }
  }

  void forward(Step& step) override {
    const View x = step.value(x_);
    const View y = step.value(y_);
    winners_ = step.value(mask_);
    if (!winners_ && summary_ == Summary::kMaximum && x_.needsGradient) {
      winners_ = step.scratchLike(y);
    }
    for (size_t i = 0; i < levels_.size(); ++i) {
      const View part = partOf(y, i);
      if (summary_ == Summary::kMaximum) {
        findMaxima(step, part, partOf(winners_, i), levels_[i]);
      } else {
        launchOverWindows(step, kernels::meanOfWindows, part, std::tuple(assign(part), x),
                          levels_[i], summary_ == Summary::kMeanWithPadding ? 1 : 0);
      }
    }
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    for (size_t i = 0; i < levels_.size(); ++i) {
      recordPoolingGradient(step, step.toGradient(x_), partOf(dy, i), partOf(winners_, i),
                            levels_[i], summary_ == Summary::kMeanWithPadding);
    }
  }

 private:
  int64_t pixels() const { return int64_t{levels_[0].down.size} * levels_[0].across.size; }

  // Tall windows take two passes, unless the first would give more lines than the image has.
  void findMaxima(Step& step, const View& y, const View& winners,
                  const math::Windows& windows) const {
    const View x = step.value(x_);
    const math::Slide& down = windows.down;
    if (down.window <= 2 || down.positions > down.size) {
      launchOverWindows(step, kernels::maxOfWindows, y, std::tuple(assign(y), assign(winners), x),
                        windows);
      return;
    }
    const int64_t columns = x_.width / down.size * down.positions;
    const View maxima = step.scratch(x_.rows.extent, columns);
    const View places = step.scratch(x_.rows.extent, columns);
    launchOverWindows(step, kernels::maxDownWindows, maxima,
                      std::tuple(assign(maxima), assign(places), x), windows);
    launchOverWindows(step, kernels::maxAcrossWindows, y,
                      std::tuple(assign(y), assign(winners), maxima, places), windows);
  }

  View partOf(const View& whole, size_t level) const {
    if (!whole) return {};
    const auto sizeOf = [&](size_t i) {
      return x_.width / pixels() * levels_[i].down.positions * levels_[i].across.positions;
    };
    int64_t first = 0;
    for (size_t i = 0; i < level; ++i) first += sizeOf(i);
    return whole.columnRange(first, sizeOf(level));
  }

  const Signal &x_, &y_;
  const Signal* mask_;
  Summary summary_;
  std::vector<math::Windows> levels_;
  View winners_;
};

// The stated number of positions tells whether a last window may overhang. By default it may.
math::Slide poolingSlide(int size, const WindowSettings& settings, std::string_view field,
                         int64_t stated) {
  const math::Slide most = slideOver(size, settings, Overhang::kKept);
  if (stated == 0 || stated == most.positions) return most;
  const math::Slide least = slideOver(size, settings, Overhang::kDropped);
  requireStated(field, stated, stated == least.positions ? stated : most.positions);
  return least;
}

math::Slide pyramidSlide(int size, int64_t bins) {
  const int64_t window = (size + bins - 1) / bins;
  math::Slide slide =
      slideOver(size, {window, window, (window * bins - size + 1) / 2}, Overhang::kKept);
  slide.positions = static_cast<int>(bins);
  return slide;
}

class Maxout final : public Layer {
 public:
  explicit Maxout(LayerSetup& setup) : x_(setup.values(0)) {
    paddle::MaxOutConfig& config = *inputConfig(setup).mutable_maxout_conf();
    const Shape shape = readShape(x_, *config.mutable_image_conf());
    if (config.groups() < 2 || shape.channels % int64_t{config.groups()} != 0) {
      throw math::Error("groups is {}, but it must be 2 or more and divide its {} channels",
                        config.groups(), shape.channels);
    }
    pixels_ = shape.pixels();
    groups_ = static_cast<int>(config.groups());
    y_ = &outputImage(setup, {shape.channels / groups_, shape.height, shape.width});
  }

  void forward(Step& step) override {
    const View y = step.value(*y_);
    winners_ = step.scratchLike(y);
    step.map(kernels::maxoutForward, assign(y), assign(winners_), step.value(x_), pixels_, groups_);
  }

  void backward(Step& step) override {
    step.map(kernels::maxoutBackward, step.toGradient(x_), step.gradient(*y_), winners_, pixels_,
             groups_);
  }

 private:
  const Signal& x_;
  const Signal* y_;
  int pixels_, groups_;
  View winners_;
};

}  // namespace

std::unique_ptr<Layer> makePooling(LayerSetup& setup) {
  const Signal& x = setup.values(0);
  paddle::PoolConfig& config = *inputConfig(setup).mutable_pool_conf();
  Summary summary = findByName(kPoolTypes, config.pool_type(), "pool type").summary;
  if (config.pool_type() == kPlainMean && config.has_exclude_mode() && !config.exclude_mode()) {
    summary = Summary::kMeanWithPadding;
  }
  const Shape shape = readShape(x, config);
  const math::Slide across =
      poolingSlide(shape.width, {config.size_x(), config.stride(), config.padding()}, "output_x",
                   config.output_x());
  const math::Slide down =
      poolingSlide(shape.height,
                   {config.has_size_y() ? config.size_y() : config.size_x(),
                    config.has_stride_y() ? config.stride_y() : config.stride(),
                    config.has_padding_y() ? config.padding_y() : config.padding()},
                   "output_y", config.has_output_y() ? config.output_y() : config.output_x());
  config.set_stride(across.stride);
  config.set_output_x(across.positions);
  config.set_output_y(down.positions);
  const Signal& y = outputImage(setup, Shape::of(shape.channels, down.positions, across.positions));
  const Signal* mask = config.pool_type() == kMaximumWithMask
                           ? &setup.extraOutput("mask", y.width, y.rows)
                           : nullptr;
  return std::make_unique<Pooling>(x, y, mask, summary, std::vector{math::Windows{down, across}});
}

std::unique_ptr<Layer> makePyramidPooling(LayerSetup& setup) {
  constexpr uint32_t kMostLevels = 15;
  const Signal& x = setup.values(0);
  paddle::SppConfig& config = *inputConfig(setup).mutable_spp_conf();
  const Summary summary =
      findByName(std::span(kPoolTypes).first(2), config.pool_type(), "pool type").summary;
  const Shape shape = readShape(x, *config.mutable_image_conf());
  if (config.pyramid_height() < 1 || config.pyramid_height() > kMostLevels) {
    throw math::Error("pyramid_height is {}, but it must be from 1 to {}", config.pyramid_height(),
                      kMostLevels);
  }
  std::vector<math::Windows> levels;
  int64_t bins = 0;
  for (int64_t side = 1; levels.size() < config.pyramid_height(); side *= 2) {
    levels.push_back({pyramidSlide(shape.height, side), pyramidSlide(shape.width, side)});
    bins += side * side;
  }
  const Signal& y = outputImage(setup, Shape::of(shape.channels, 1, bins));
  return std::make_unique<Pooling>(x, y, nullptr, summary, std::move(levels));
}

std::unique_ptr<Layer> makeMaxout(LayerSetup& setup) { return std::make_unique<Maxout>(setup); }

}  // namespace gserver::image
