// Maxima and means over windows of pixels, and maxima over channels.
#include <algorithm>
#include <array>

#include "gserver/config_errors.h"
#include "gserver/layers/image/image_shape.h"
#include "gserver/layers/image/resampling.h"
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
using Levels = std::vector<math::Windows>;

int64_t positionsOf(const math::Windows& windows) {
  return int64_t{windows.down.positions} * windows.across.positions;
}

View partOf(const View& whole, const Levels& levels, size_t level) {
  if (!whole) return {};
  int64_t before = 0, all = 0;
  for (size_t i = 0; i < levels.size(); ++i) {
    if (i == level) before = all;
    all += positionsOf(levels[i]);
  }
  const int64_t channels = whole.columns / all;
  return whole.columnRange(channels * before, channels * positionsOf(levels[level]));
}

class MaxPooling final : public Layer {
 public:
  MaxPooling(const Signal& x, const Signal& y, const Signal* mask, Levels levels)
      : x_(x), y_(y), mask_(mask), levels_(std::move(levels)) {
    constexpr int64_t kMost = math::dialect::declared::kMostExactPlaces;
    const auto& [down, across] = levels_.back();
    const int64_t pixels = std::max<int64_t>(int64_t{down.size} * across.size, across.positions);
    if (pixels > kMost) {
      throw math::Error("its images have {} pixels, but max pooling takes {} at most", pixels,
                        kMost);
    }
  }

  void forward(Step& step) override {
    const View y = step.value(y_);
    winners_ = step.value(mask_);
    if (!winners_ && x_.needsGradient) winners_ = step.scratchLike(y);
    for (size_t i = 0; i < levels_.size(); ++i) {
      // Tall windows take two passes, unless the first would give more lines than the image has.
      const math::Slide& down = levels_[i].down;
      View maxima, places;
      if (down.window > 3 && down.positions <= down.size) {
        maxima = step.scratch(x_.rows.extent, x_.width / down.size * down.positions);
        if (winners_) places = step.scratchLike(maxima);
      }
      recordMaxima(step, partOf(y, levels_, i), partOf(winners_, levels_, i), step.value(x_),
                   levels_[i], maxima, places);
    }
  }

  void backward(Step& step) override {
    const View dy = step.gradient(y_);
    for (size_t i = 0; i < levels_.size(); ++i) {
      recordGradientOfMaxima(step, step.toGradient(x_), partOf(dy, levels_, i),
                             partOf(winners_, levels_, i), levels_[i]);
    }
  }

 private:
  const Signal &x_, &y_;
  const Signal* mask_;
  Levels levels_;
  View winners_;
};

AxisMap meansAlong(const math::Slide& slide, bool countsPadding) {
  return {slide.size, slide.positions, [=](const AxisMap::AddTerm& add) {
            for (int position = 0; position < slide.positions; ++position) {
              const int start = position * slide.stride - slide.padding;
              const int first = std::max(start, 0),
                        end = std::min(start + slide.window, slide.size);
              for (int pixel = first; pixel < end; ++pixel) {
                add(position, pixel,
                    1 / static_cast<float>(countsPadding ? slide.window : end - first));
              }
            }
          }};
}

class MeanPooling final : public Layer {
 public:
  MeanPooling(Schema& schema, const Signal& x, const Signal& y, bool countsPadding, Levels levels)
      : y_(y), levels_(std::move(levels)) {
    for (const auto& [down, across] : levels_) {
      means_.emplace_back(schema, x, meansAlong(down, countsPadding),
                          meansAlong(across, countsPadding));
    }
  }

  void plan(BatchPlan& plan) const override {
    for (const Resampling& means : means_) means.plan(plan);
  }

  void forward(Step& step) override {
    for (size_t i = 0; i < levels_.size(); ++i) {
      means_[i].forward(step, partOf(step.value(y_), levels_, i));
    }
  }

  void backward(Step& step) override {
    for (size_t i = 0; i < levels_.size(); ++i) {
      means_[i].backward(step, partOf(step.gradient(y_), levels_, i));
    }
  }

 private:
  const Signal& y_;
  Levels levels_;
  std::vector<Resampling> means_;
};

std::unique_ptr<Layer> makeLevels(LayerSetup& setup, const Signal& y, const Signal* mask,
                                  Summary summary, Levels levels) {
  const Signal& x = setup.values(0);
  if (summary == Summary::kMaximum)
    return std::make_unique<MaxPooling>(x, y, mask, std::move(levels));
  return std::make_unique<MeanPooling>(setup.schema(), x, y, summary == Summary::kMeanWithPadding,
                                       std::move(levels));
}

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
  return makeLevels(setup, y, mask, summary, {{down, across}});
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
  Levels levels;
  int64_t bins = 0;
  for (int64_t side = 1; levels.size() < config.pyramid_height(); side *= 2) {
    levels.push_back({pyramidSlide(shape.height, side), pyramidSlide(shape.width, side)});
    bins += side * side;
  }
  const Signal& y = outputImage(setup, Shape::of(shape.channels, 1, bins));
  return makeLevels(setup, y, nullptr, summary, std::move(levels));
}

std::unique_ptr<Layer> makeMaxout(LayerSetup& setup) { return std::make_unique<Maxout>(setup); }

}  // namespace gserver::image
