#pragma once

#include <cstdint>
#include <string_view>

#include "gserver/layer_setup.h"
#include "math/convolution.h"

namespace gserver::image {

// A row as [channels][height][width].
struct Shape {
  // Throws unless each is 1 or more, and a row can hold them.
  static Shape of(int64_t channels, int64_t height, int64_t width);

  int pixels() const { return height * width; }
  int size() const { return channels * pixels(); }

  int channels;
  int height;
  int width;
};

// The shape of x's rows, from what a config states; 0 is for a value that it leaves out.
// With a width, the height defaults to it. Without, both are those that x's layer declares, or
// else as near to a square as the pixels allow.
Shape shapeOf(const Signal& x, int64_t channels, int64_t height, int64_t width);
inline Shape declaredShapeOf(const Signal& x) { return shapeOf(x, 0, 0, 0); }

// For a message with `channels`, `img_size` and `img_size_y`, which it then completes.
template <class Config>
Shape readShape(const Signal& x, Config& config) {
  const Shape shape = shapeOf(x, config.channels(), config.img_size_y(), config.img_size());
  config.set_channels(shape.channels);
  config.set_img_size(shape.width);
  config.set_img_size_y(shape.height);
  return shape;
}

// Declares the layer's output, with the rows of its first input.
const Signal& outputImage(LayerSetup& setup, const Shape& shape);

// A window's settings along one axis, as a config states them.
struct WindowSettings {
  int64_t window;
  int64_t stride;
  int64_t padding;
  int64_t dilation = 1;

  int64_t reach() const { return (window - 1) * dilation + 1; }
  void check() const;
};

// Whether a last window that overhangs the padding counts.
enum class Overhang : uint8_t { kDropped, kKept };

math::Slide slideOver(int size, const WindowSettings& settings, Overhang overhang);

// Throws if a config states another value than the one that follows from its other fields.
void requireStated(std::string_view field, int64_t stated, int64_t derived);

inline paddle::LayerInputConfig& inputConfig(LayerSetup& setup, int input = 0) {
  setup.input(input);
  return *setup.config().mutable_inputs(input);
}

// The entry of an input's weight, for filling in defaults before it is declared.
paddle::ParameterConfig& weightConfig(LayerSetup& setup, int input);

}  // namespace gserver::image
