// Convolution as a layer, a projection and an operator. A transposed one is the same operation
// run the other way, from outputs to images.
#include <cmath>
#include <utility>

#include "gserver/layers/image/image_shape.h"
#include "gserver/layers/image/types.h"
#include "gserver/layers/term_types.h"
#include "math/windows.h"

namespace gserver {
namespace image {
namespace {

using Pass = math::Convolution::Pass;

struct Geometry {
  math::ConvolutionShape shape;
  bool isTransposed;
  Shape result;
  int64_t weights;
};

void fillInWindow(paddle::ConvConfig& config) {
  if (!config.has_stride()) config.set_stride(1);
  if (!config.has_groups()) config.set_groups(1);
  if (!config.has_filter_size_y()) config.set_filter_size_y(config.filter_size());
  if (!config.has_stride_y()) config.set_stride_y(config.stride());
  if (!config.has_padding_y()) config.set_padding_y(config.padding());
  config.set_padding(config.padding());
  if (!config.caffe_mode()) throw math::Error("caffe_mode must be true");
  config.set_caffe_mode(true);
}

// The smallest image that gives so many positions.
int64_t sizeBehind(int positions, const WindowSettings& settings) {
  settings.check();
  return (positions - 1) * settings.stride + settings.reach() - 2 * settings.padding;
}

// The config's img_size and output_x are those of the untransposed operation. This completes it.
Geometry readGeometry(const Signal& x, paddle::ConvConfig& config, int64_t filters,
                      bool isTransposed) {
  fillInWindow(config);
  if (filters < 1) throw math::Error("it needs num_filters");
  const WindowSettings down{config.filter_size_y(), config.stride_y(), config.padding_y(),
                            config.dilation_y()};
  const WindowSettings across{config.filter_size(), config.stride(), config.padding(),
                              config.dilation()};
  const int64_t statedHeight = config.img_size_y() > 0 ? config.img_size_y() : config.img_size();
  const int64_t statedDown = config.output_y() > 0 ? config.output_y() : config.output_x();
  const Shape input = isTransposed ? shapeOf(x, config.channels(), statedDown, config.output_x())
                                   : shapeOf(x, config.channels(), statedHeight, config.img_size());
  Shape image = input;
  if (isTransposed) {
    image = Shape::of(filters, statedHeight > 0 ? statedHeight : sizeBehind(input.height, down),
                      config.img_size() > 0 ? config.img_size() : sizeBehind(input.width, across));
  }
  const math::Slide rows = slideOver(image.height, down, Overhang::kDropped);
  const math::Slide columns = slideOver(image.width, across, Overhang::kDropped);
  const Shape output =
      Shape::of(isTransposed ? input.channels : filters, rows.positions, columns.positions);
  requireStated("output_x", isTransposed ? input.width : config.output_x(), output.width);
  requireStated("output_y", isTransposed ? input.height : statedDown, output.height);
  const int64_t groups = config.groups();
  if (groups == 0 || input.channels % groups != 0 || filters % groups != 0) {
    throw math::Error("groups is {}, but it must divide its {} channels and its {} filters", groups,
                      input.channels, filters);
  }
  const math::ConvolutionShape shape{image.channels, output.channels, static_cast<int>(groups),
                                     rows, columns};
  requireStated("filter_channels", config.filter_channels(), shape.groupChannels());
  config.set_channels(input.channels);
  config.set_filter_channels(shape.groupChannels());
  config.set_img_size(image.width);
  config.set_img_size_y(image.height);
  config.set_output_x(output.width);
  config.set_output_y(output.height);
  const Shape weights =
      Shape::of(int64_t{shape.filters} * shape.groupChannels(), rows.window, columns.window);
  return {shape, isTransposed, isTransposed ? image : output, weights.size()};
}

// What a convolution records, wherever its weights come from.
class ConvolutionTerm : public Projection {
 public:
  ConvolutionTerm(const Signal& x, const Geometry& geometry) : x_(x), geometry_(geometry) {}

  void forward(Step& step, const Target& y) override {
    convolve(step, geometry_.isTransposed ? Pass::kImageGradient : Pass::kOutput, y, step.value(x_),
             weights(step));
  }

  void backward(Step& step, const View& dy) override {
    const bool isTransposed = geometry_.isTransposed;
    if (x_.needsGradient) {
      convolve(step, isTransposed ? Pass::kOutput : Pass::kImageGradient, step.toGradient(x_), dy,
               weights(step));
    }
    const Target gradient = toWeightGradient(step);
    if (!gradient.view) return;
    const View x = step.value(x_);
    convolve(step, Pass::kWeightGradient, gradient, isTransposed ? dy : x, isTransposed ? x : dy);
  }

 protected:
  virtual View weights(Step& step) const = 0;
  // Absent if they need none.
  virtual Target toWeightGradient(Step& step) const = 0;
  virtual void convolve(Step& step, Pass pass, const Target& c, const View& a,
                        const View& b) const = 0;

  const Signal& x_;
  Geometry geometry_;
};

class SharedFilters final : public ConvolutionTerm {
 public:
  SharedFilters(LayerSetup& setup, int input, const Geometry& geometry)
      : ConvolutionTerm(setup.values(input), geometry), weights_(declare(setup, input)) {}

 private:
  const Parameter& declare(LayerSetup& setup, int input) const {
    const math::ConvolutionShape& shape = geometry_.shape;
    const double side = shape.across.window;
    const int channels = geometry_.isTransposed ? shape.filters : shape.channels;
    paddle::ParameterConfig& config = weightConfig(setup, input);
    if (!config.has_initial_std()) config.set_initial_std(std::sqrt(2 / (side * side * channels)));
    return setup.weight(input, 1, geometry_.weights);
  }

  View weights(Step& step) const override { return step.value(weights_); }
  Target toWeightGradient(Step& step) const override {
    return weights_.isTrained ? step.toGradient(weights_) : Target{};
  }
  void convolve(Step& step, Pass pass, const Target& c, const View& a,
                const View& b) const override {
    step.convolve(pass, geometry_.shape, c, a, b);
  }

  const Parameter& weights_;
};

// Each row has its filters in the same row of another input.
class OwnFilters final : public ConvolutionTerm {
 public:
  OwnFilters(const Signal& x, const Signal& weights, const Geometry& geometry)
      : ConvolutionTerm(x, geometry), weights_(weights) {}

 private:
  View weights(Step& step) const override { return step.value(weights_); }
  Target toWeightGradient(Step& step) const override {
    return weights_.needsGradient ? step.toGradient(weights_) : Target{};
  }
  void convolve(Step& step, Pass pass, const Target& c, const View& a,
                const View& b) const override {
    math::convolveWithOwnFilters(step, pass, geometry_.shape, c, a, b);
  }

  const Signal& weights_;
};

// The sum of its inputs' convolutions.
class Convolutions final : public Layer {
 public:
  Convolutions(const Signal& y, Projections terms) : y_(y), terms_(std::move(terms)) {}

  void forward(Step& step) override {
    Target y = assign(step.value(y_));
    for (const auto& term : terms_) term->forward(step, std::exchange(y, addTo(y.view)));
  }

  void backward(Step& step) override {
    for (const auto& term : terms_) term->backward(step, step.gradient(y_));
  }

 private:
  const Signal& y_;
  Projections terms_;
};

std::unique_ptr<Layer> makeLayer(LayerSetup& setup, bool isTransposed) {
  paddle::LayerConfig& config = setup.config();
  Projections terms;
  const Signal* y = nullptr;
  for (int i = 0; i < std::max(1, setup.inputCount()); ++i) {
    const Signal& x = setup.values(i);
    const Geometry geometry = readGeometry(x, *inputConfig(setup, i).mutable_conv_conf(),
                                           config.num_filters(), isTransposed);
    if (i == 0) y = &outputImage(setup, geometry.result);
    requireStated("the size of each input's result", y->width, geometry.result.size());
    terms.push_back(std::make_unique<SharedFilters>(setup, i, geometry));
  }
  return std::make_unique<Convolutions>(*y, std::move(terms));
}

// The enclosing layer takes the shape of its first convolution, if that can be the shape of all.
void fitTerm(LayerSetup& setup, const Shape& result, int64_t width) {
  if (result.size() != width) {
    throw math::Error(
        "a convolution gives {} channel(s) of {} x {} pixels, but must give {} values",
        result.channels, result.height, result.width, width);
  }
  Signal& y = *setup.declaredOutput();
  if (y.imageHeight != 0 || y.width % result.pixels() != 0) return;
  y.imageHeight = result.height;
  y.imageWidth = result.width;
}

template <bool kIsTransposed>
int64_t projectionWidth(const paddle::ProjectionConfig& term, const Signal& x) {
  paddle::ConvConfig config = term.conv_conf();
  return readGeometry(x, config, term.num_filters(), kIsTransposed).result.size();
}

template <bool kIsTransposed>
std::unique_ptr<Projection> makeProjection(LayerSetup& setup, int input, int64_t width) {
  paddle::ProjectionConfig& term = *inputConfig(setup, input).mutable_proj_conf();
  const Geometry geometry = readGeometry(setup.values(input), *term.mutable_conv_conf(),
                                         term.num_filters(), kIsTransposed);
  fitTerm(setup, geometry.result, width);
  return std::make_unique<SharedFilters>(setup, input, geometry);
}

template <bool kIsTransposed>
std::unique_ptr<Projection> makeOperator(LayerSetup& setup, const paddle::OperatorConfig& term,
                                         int64_t width) {
  // `term` is among these, which can be completed.
  auto& terms = *setup.config().mutable_operator_confs();
  paddle::ConvConfig& config =
      *std::ranges::find(terms, &term, [](const auto& each) { return &each; })->mutable_conv_conf();
  const Signal& x = setup.values(term.input_indices(0));
  const Geometry geometry = readGeometry(x, config, term.num_filters(), kIsTransposed);
  if (config.groups() != 1 || config.dilation() != 1 || config.dilation_y() != 1) {
    throw math::Error("a convolution operator takes neither groups nor dilation");
  }
  fitTerm(setup, geometry.result, width);
  return std::make_unique<OwnFilters>(x, setup.values(term.input_indices(1), geometry.weights),
                                      geometry);
}

}  // namespace

std::unique_ptr<Layer> makeConvolution(LayerSetup& setup) { return makeLayer(setup, false); }

std::unique_ptr<Layer> makeTransposedConvolution(LayerSetup& setup) {
  return makeLayer(setup, true);
}

}  // namespace image

std::vector<ProjectionType> imageProjectionTypes() {
  return {{"conv", image::makeProjection<false>, image::projectionWidth<false>},
          {"convt", image::makeProjection<true>, image::projectionWidth<true>}};
}

std::vector<OperatorType> imageOperatorTypes() {
  return {{"conv", image::makeOperator<false>}, {"convt", image::makeOperator<true>}};
}

}  // namespace gserver
