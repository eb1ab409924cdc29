#include "gserver/layers/image/image_shape.h"

#include <cmath>

#include "math/windows.h"

namespace gserver::image {

Shape Shape::of(int64_t channels, int64_t height, int64_t width) {
  constexpr double kLargest = 2e9;
  if (std::min({channels, height, width}) < 1 ||
      static_cast<double>(channels) * static_cast<double>(height) * static_cast<double>(width) >
          kLargest) {
    throw math::Error("an image of {} x {} x {} is empty, or has more than {:.0f} values", channels,
                      height, width, kLargest);
  }
  return {static_cast<int>(channels), static_cast<int>(height), static_cast<int>(width)};
}

Shape shapeOf(const Signal& x, int64_t channels, int64_t height, int64_t width) {
  if (width == 0) {
    width = static_cast<int64_t>(std::min<uint64_t>(x.imageWidth, INT32_MAX));
    if (height == 0) height = static_cast<int64_t>(std::min<uint64_t>(x.imageHeight, INT32_MAX));
  } else if (height == 0) {
    height = width;
  }
  if (channels == 0) {
    if (height == 0 || width == 0) {
      throw math::Error("it needs an image, but \"{}\" declares no height and width", x.name);
    }
    channels = std::max<int64_t>(1, x.width / height / width);
  }
  const int64_t pixels = std::max<int64_t>(1, x.width / channels);
  if (width == 0) width = static_cast<int64_t>(std::sqrt(static_cast<double>(pixels)));
  if (height == 0) height = std::max<int64_t>(1, pixels / width);
  const Shape shape = Shape::of(channels, height, width);
  if (shape.size() != x.width) {
    throw math::Error("\"{}\" has {} values, which are not {} channel(s) of {} x {} pixels", x.name,
                      x.width, channels, height, width);
  }
  return shape;
}

const Signal& outputImage(LayerSetup& setup, const Shape& shape) {
  setup.config().set_height(shape.height);
  setup.config().set_width(shape.width);
  return setup.output(shape.size());
}

void WindowSettings::check() const {
  if (std::min({window, stride, dilation}) < 1 ||
      std::max({window, stride, padding, dilation}) > math::kLargestWindowSetting) {
    throw math::Error(
        "its window is {}, with stride {}, dilation {} and padding {}, but each must be from 1 to "
        "{} (the padding from 0)",
        window, stride, dilation, padding, math::kLargestWindowSetting);
  }
}

math::Slide slideOver(int size, const WindowSettings& settings, Overhang overhang) {
  settings.check();
  const auto [window, stride, padding, dilation] = settings;
  const int64_t room =
      size + 2 * padding - settings.reach() + (overhang == Overhang::kKept ? stride - 1 : 0);
  if (room < 0) {
    throw math::Error("a window that spans {} pixels does not fit {} pixels with a padding of {}",
                      settings.reach(), size, padding);
  }
  return {size,
          static_cast<int>(window),
          static_cast<int>(stride),
          static_cast<int>(padding),
          static_cast<int>(dilation),
          static_cast<int>(room / stride + 1)};
}

void requireStated(std::string_view field, int64_t stated, int64_t derived) {
  if (stated == 0 || stated == derived) return;
  throw math::Error("{} is {}, but its other settings make it {}", field, stated, derived);
}

paddle::ParameterConfig& weightConfig(LayerSetup& setup, int input) {
  setup.input(input);
  return setup.network().parameters.configOf(setup.weightName(input));
}

}  // namespace gserver::image
