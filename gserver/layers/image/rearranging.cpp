// Layers without parameters that move, blend or scale pixels.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "gserver/layers/image/image_shape.h"
#include "gserver/layers/image/resampling.h"
#include "gserver/layers/image/types.h"
#include "math/windows.h"

namespace gserver::image {
namespace {

using Triple = std::array<int64_t, 3>;  // channels, height and width

Triple extentsOf(const Shape& shape) { return {shape.channels, shape.height, shape.width}; }

// A layer from one image to another.
class Mapping : public Layer {
 protected:
  Mapping(LayerSetup& setup, const Shape& from, const Shape& to)
      : x_(setup.values(0)), y_(outputImage(setup, to)), from_(from), to_(to) {}

  const Signal &x_, &y_;
  Shape from_, to_;
};

// It maps corners to corners.
AxisMap interpolationAlong(int from, int to) {
  return {from, to, [=](const AxisMap::AddTerm& add) {
            const int steps = std::max(to - 1, 1);  // places are whole numbers of 1 / steps
            for (int pixel = 0; pixel < to; ++pixel) {
              const int64_t place = int64_t{pixel} * (from - 1);
              const auto source = static_cast<int>(place / steps);
              const float beyond = static_cast<float>(place % steps) / static_cast<float>(steps);
              add(pixel, source, 1 - beyond);
              if (beyond > 0) add(pixel, source + 1, beyond);
            }
          }};
}

class Bilinear final : public Mapping {
 public:
  Bilinear(LayerSetup& setup, const Shape& from, const Shape& to)
      : Mapping(setup, from, to),
        resampling_(setup.schema(), x_, interpolationAlong(from.height, to.height),
                    interpolationAlong(from.width, to.width)) {}

  void plan(BatchPlan& plan) const override { resampling_.plan(plan); }
  void forward(Step& step) override { resampling_.forward(step, step.value(y_)); }
  void backward(Step& step) override { resampling_.backward(step, step.gradient(y_)); }

 private:
  Resampling resampling_;
};

// y[place] = x[place + shift], or 0 outside x. It crops, or with a negative shift pads.
class Shifted final : public Mapping {
 public:
  Shifted(LayerSetup& setup, const Shape& from, const Triple& to, const Triple& shift)
      : Mapping(setup, from, Shape::of(to[0], to[1], to[2])), shift_(shift) {}

  void forward(Step& step) override {
    move(step, assign(step.value(y_)), to_, step.value(x_), from_, 1);
  }

  void backward(Step& step) override {
    if (x_.needsGradient) move(step, step.toGradient(x_), from_, step.gradient(y_), to_, -1);
  }

 private:
  void move(Step& step, const Target& target, const Shape& to, const View& source,
            const Shape& from, int sign) const {
    const auto shift = [&](int axis) { return sign * static_cast<int>(shift_[axis]); };
    step.map(kernels::shiftImage, target, source, to.height, to.width, from.channels, from.height,
             from.width, shift(0), shift(1), shift(2));
  }

  Triple shift_;
};

// Multiplies what is inside each row's own box.
class ScaleBox final : public Mapping {
 public:
  ScaleBox(LayerSetup& setup, const Shape& shape, float factor)
      : Mapping(setup, shape, shape),
        boxes_(setup.values(1, kBoxNumbers)),
        keptBoxes_(setup.schema().addResult(boxes_.rows.extent, kBoxNumbers)),
        factor_(factor) {}

  void forward(Step& step) override {
    scale(step, assign(step.value(y_)), step.value(x_));
    step.keep(keptBoxes_, step.value(boxes_));
  }

  void backward(Step& step) override {
    if (x_.needsGradient) scale(step, step.toGradient(x_), step.gradient(y_));
  }

  // Another layer may have computed the boxes, so they are checked afterwards.
  void inspect(const BatchResults& results) override {
    const auto numbers = results.values(keptBoxes_);
    const Triple extents = extentsOf(from_);
    for (size_t i = 0; i < numbers.size(); i += 2) {
      const double first = numbers[i];
      const double last = numbers[i + 1];
      if (first >= 1 && first <= last && last <= static_cast<double>(extents[i / 2 % 3]) &&
          first == std::floor(first) && last == std::floor(last)) {
        continue;
      }
      throw math::Error(
          "the box ({}) is not within an image of {}: it needs the first and last channel, row and "
          "column, as whole numbers from 1",
          fmt::join(numbers.subspan(i - i % kBoxNumbers, kBoxNumbers), ", "),
          fmt::join(extents, " x "));
    }
  }

 private:
  static constexpr int kBoxNumbers = 6;

  void scale(Step& step, const Target& to, const View& from) const {
    step.map(kernels::scaleBox, to, from, step.value(boxes_), from_.height, from_.width, factor_);
  }

  const Signal& boxes_;
  Result keptBoxes_;
  float factor_;
};

// A layer that turns each row into several.
class Splitting : public Layer {
 public:
  void plan(BatchPlan& plan) const override {
    const int64_t images = plan.count(x_.rows.extent);
    if (images * pieces_ > INT32_MAX / 2) {
      throw math::Error(
          "layer \"{}\": {} images of {} pieces are too many rows; use a smaller batch", y_.name,
          images, pieces_);
    }
    plan.setCount(y_.rows.extent, images * pieces_);
    if (y_.rows.level == SequenceLevel::kPlain) return;
    std::vector<int32_t>& starts = plan.table(y_.rows.sequences.starts);
    starts.resize(images + 1);
    for (int32_t i = 0; i <= images; ++i) starts[i] = i * pieces_;
  }

 protected:
  Splitting(LayerSetup& setup, int pieces, int64_t width, SequenceLevel level)
      : x_(setup.values(0)),
        pieces_(pieces),
        y_(setup.output(width, rowsOf(setup.schema(), level))) {}

  const Signal& x_;
  int pieces_;
  const Signal& y_;

 private:
  Rows rowsOf(Schema& schema, SequenceLevel level) const {
    const Extent images = x_.rows.extent;
    const Extent rows = pieces_ == 1 ? images : schema.addExtent();
    if (level == SequenceLevel::kPlain) return {rows};
    return {rows, level, {images, schema.addStarts(images)}};
  }
};

// Each image becomes the sequence of its patches.
class BlockExpand final : public Splitting {
 public:
  BlockExpand(LayerSetup& setup, int channels, const math::Windows& windows)
      : Splitting(setup, Shape::of(1, windows.down.positions, windows.across.positions).size(),
                  Shape::of(channels, windows.down.window, windows.across.window).size(),
                  SequenceLevel::kSequence),
        windows_(windows) {}

  void forward(Step& step) override {
    const View y = step.value(y_);
    launchOverWindows(step, kernels::unfoldPatches, y, std::tuple(assign(y), step.value(x_)),
                      windows_, windows_.dilations());
  }

  void backward(Step& step) override {
    const Target dx = step.toGradient(x_);
    launchOverWindows(step, kernels::foldPatches, dx.view, std::tuple(dx, step.gradient(y_)),
                      windows_, windows_.dilations());
  }

 private:
  math::Windows windows_;
};

// Each image becomes [height][width][channels], in one row or several.
class SwitchOrder final : public Splitting {
 public:
  SwitchOrder(LayerSetup& setup, const Shape& shape, int pieces)
      : Splitting(setup, pieces, shape.size() / pieces, SequenceLevel::kPlain), shape_(shape) {}

  void forward(Step& step) override {
    step.map(kernels::channelsLast, assign(step.value(y_)), step.value(x_), shape_.channels,
             shape_.pixels(), pieces_);
  }

  void backward(Step& step) override {
    step.map(kernels::channelsFirst, step.toGradient(x_), step.gradient(y_), shape_.channels,
             shape_.pixels(), pieces_);
  }

 private:
  Shape shape_;
};

Triple cropTarget(LayerSetup& setup) {
  const auto& shape = setup.config().shape();
  if (setup.inputCount() > 1 && shape.empty()) {
    return extentsOf(declaredShapeOf(setup.unmatchedInput(1)));
  }
  if (setup.inputCount() > 1 || shape.size() != 4) {
    throw math::Error("it needs either a second input, or a shape of four numbers");
  }
  return {shape[1], shape[2], shape[3]};
}

}  // namespace

std::unique_ptr<Layer> makeBilinear(LayerSetup& setup) {
  paddle::BilinearInterpConfig& config = *inputConfig(setup).mutable_bilinear_interp_conf();
  const Shape from = readShape(setup.values(0), *config.mutable_image_conf());
  return std::make_unique<Bilinear>(
      setup, from, Shape::of(from.channels, config.out_size_y(), config.out_size_x()));
}

std::unique_ptr<Layer> makePad(LayerSetup& setup) {
  paddle::PadConfig& config = *inputConfig(setup).mutable_pad_conf();
  const Shape from = readShape(setup.values(0), *config.mutable_image_conf());
  const std::array pads = {&config.pad_c(), &config.pad_h(), &config.pad_w()};
  Triple to = extentsOf(from);
  Triple shift{};
  for (size_t axis = 0; axis < pads.size(); ++axis) {
    if (pads[axis]->empty()) continue;
    if (pads[axis]->size() != 2) throw math::Error("pad_c, pad_h and pad_w need two numbers each");
    shift[axis] = -int64_t{pads[axis]->Get(0)};
    to[axis] += pads[axis]->Get(1) - shift[axis];
  }
  return std::make_unique<Shifted>(setup, from, to, shift);
}

std::unique_ptr<Layer> makeCrop(LayerSetup& setup) {
  const Shape from = readShape(setup.values(0), *inputConfig(setup).mutable_image_conf());
  const Triple target = cropTarget(setup);
  paddle::LayerConfig& config = setup.config();
  const int first = config.axis();  // the batch is axis 0
  if (first < 0 || first > 3) throw math::Error("axis is {}, but it must be from 0 to 3", first);
  if (config.offset_size() != 1 && config.offset_size() != 4 - first) {
    throw math::Error("it has {} offsets, but needs one, or one for each axis from {} to 3",
                      config.offset_size(), first);
  }
  Triple to = extentsOf(from);
  Triple shift{};
  for (int axis = std::max(first, 1); axis <= 3; ++axis) {
    to[axis - 1] = target[axis - 1];
    shift[axis - 1] = config.offset(config.offset_size() == 1 ? 0 : axis - first);
  }
  for (size_t i = 0; i < to.size(); ++i) {
    if (shift[i] + to[i] <= extentsOf(from)[i]) continue;
    throw math::Error("a box of {} at ({}) is not within an image of {}", fmt::join(to, " x "),
                      fmt::join(shift, ", "), fmt::join(extentsOf(from), " x "));
  }
  // The original stored the target's size, even where an axis is kept whole.
  if (config.size() == static_cast<uint64_t>(target[0]) * target[1] * target[2])
    config.clear_size();
  return std::make_unique<Shifted>(setup, from, to, shift);
}

std::unique_ptr<Layer> makeBlockExpand(LayerSetup& setup) {
  paddle::BlockExpandConfig& config = *inputConfig(setup).mutable_block_expand_conf();
  const Shape shape =
      shapeOf(setup.values(0), config.channels(), config.img_size_y(), config.img_size_x());
  const math::Windows windows{
      slideOver(shape.height, {config.block_y(), config.stride_y(), config.padding_y()},
                Overhang::kKept),
      slideOver(shape.width, {config.block_x(), config.stride_x(), config.padding_x()},
                Overhang::kKept)};
  requireStated("output_x", config.output_x(), windows.across.positions);
  requireStated("output_y", config.output_y(), windows.down.positions);
  config.set_channels(shape.channels);
  config.set_img_size_x(shape.width);
  config.set_img_size_y(shape.height);
  config.set_padding_x(windows.across.padding);
  config.set_padding_y(windows.down.padding);
  config.set_output_x(windows.across.positions);
  config.set_output_y(windows.down.positions);
  return std::make_unique<BlockExpand>(setup, shape.channels, windows);
}

std::unique_ptr<Layer> makeSwitchOrder(LayerSetup& setup) {
  const Shape shape = declaredShapeOf(setup.values(0));
  const paddle::ReshapeConfig& config = setup.config().reshape_conf();
  std::vector<uint32_t> axes(config.height_axis().begin(), config.height_axis().end());
  axes.insert(axes.end(), config.width_axis().begin(), config.width_axis().end());
  if (axes != std::vector<uint32_t>{0, 1, 2, 3} || config.height_axis().empty() ||
      config.width_axis().empty()) {
    throw math::Error(
        "height_axis must list the first of the axes 0 to 3, and width_axis the rest");
  }
  const std::array pieces = {1, shape.height, shape.pixels()};
  return std::make_unique<SwitchOrder>(setup, shape, pieces[config.height_axis_size() - 1]);
}

std::unique_ptr<Layer> makeScaleSubRegion(LayerSetup& setup) {
  paddle::ScaleSubRegionConfig& config = *inputConfig(setup).mutable_scale_sub_region_conf();
  if (!config.has_value() || !std::isfinite(config.value())) {
    throw math::Error("it needs a finite value");
  }
  return std::make_unique<ScaleBox>(setup, readShape(setup.values(0), *config.mutable_image_conf()),
                                    config.value());
}

}  // namespace gserver::image
