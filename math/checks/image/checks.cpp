#include "math/checks/image/checks.h"

#include <algorithm>
#include <cmath>

#include "math/kernels/image/kernels.h"

namespace math::checks {
namespace image {
namespace {

void checkChannelsLast(Trial& t) {
  Size size = sizeFor(t);
  if (size.width > 1) size.width *= 5;  // several bands of pixels
  const int pieces = t.adds ? size.height : 1;
  const int width = size.all() / pieces;
  const Array& x = t.input(size.all());
  const Array& y = t.table(t.rows * pieces, width);
  t.map(kernels::channelsLast, t.to(y), x, size.channels, size.pixels(), pieces);
  t.expectPut(y, [&](int r, int c) {
    const int element = r % pieces * width + c;
    return x(r / pieces, element % size.channels * size.pixels() + element / size.channels);
  });
}

void checkChannelsFirst(Trial& t) {
  Size size = sizeFor(t);
  if (size.width > 1) size.width *= 5;  // several bands of pixels
  const int pieces = t.adds ? size.height : size.pixels();
  const int width = size.all() / pieces;
  const Array& x = t.output(size.all());
  const Array& y = t.table(t.rows * pieces, width);
  t.map(kernels::channelsFirst, t.to(x), y, size.channels, size.pixels(), pieces);
  t.expectPut(x, [&](int r, int c) {
    const int element = c % size.pixels() * size.channels + c / size.pixels();
    return y(r * pieces + element / width, element % width);
  });
}

void checkShift(Trial& t) {
  const Size from = sizeFor(t);
  const Size to{from.channels + 2, 3, 7};
  const Array& x = t.input(from.all());
  const Array& y = t.output(to.all());
  t.map(kernels::shiftImage, t.to(y), x, to.height, to.width, from.channels, from.height,
        from.width, -1, t.columns % 2, -2);
  t.expectPut(y, [&](int r, int c) {
    const auto [e, i, j] = to.placeOf(c);
    return from.at(x, r, e - 1, i + t.columns % 2, j - 2);
  });
}

void checkScaleBox(Trial& t) {
  const Size size = sizeFor(t);
  const Array& x = t.input(size.all());
  const Array& y = t.output(size.all());
  const Array& boxes = t.batch(6, [&](int, int c) { return t.draw(1, 3) + c % 2; });
  t.map(kernels::scaleBox, t.to(y), x, boxes, size.height, size.width, -3);
  t.expectPut(y, [&](int r, int c) {
    const auto [e, i, j] = size.placeOf(c);
    const auto covers = [&](int axis, int index) {
      return boxes(r, 2 * axis) - 1 <= index && index < boxes(r, 2 * axis + 1);
    };
    return x(r, c) * (covers(0, e) && covers(1, i) && covers(2, j) ? -3 : 1);
  });
}

void checkMaxout(Trial& t) {
  constexpr int kGroups = 3;
  const Size size = sizeFor(t);
  const int pixels = size.pixels();
  const Array& x = t.batch(kGroups * size.all(), [&](int, int) { return t.draw(-2, 2); });
  const Array& dy = t.input(size.all());
  const Array& y = t.output(size.all());
  const Array& winners = t.output(size.all());
  const Array& dx = t.output(kGroups * size.all());
  t.map(kernels::maxoutForward, t.to(y), assign(winners), x, pixels, kGroups);
  t.map(kernels::maxoutBackward, t.to(dx), dy, winners, pixels, kGroups);
  const auto winner = [&](int r, int c) {
    const int first = c / pixels * kGroups * pixels + c % pixels;
    return std::ranges::max({first, first + pixels, first + 2 * pixels}, {},
                            [&](int column) { return x(r, column); });
  };
  t.expectPut(y, [&](int r, int c) { return x(r, winner(r, c)); });
  t.expectPut(dx, [&](int r, int c) {
    const int output = c / pixels / kGroups * pixels + c % pixels;
    return winner(r, output) == c ? dy(r, output) : 0;
  });
}

void checkBilinear(Trial& t) {
  Size from = sizeFor(t);
  from.channels *= 5;  // some have several bands of lines
  const Size to{from.channels, 1 + t.rows % 5, t.adds ? 2 : 9};
  const Array& x = t.input(from.all());
  const Array& dy = t.input(to.all());
  const Array& y = t.output(to.all());
  const Array& dx = t.output(from.all());
  const Array& between = t.output(from.channels * from.height * to.width);
  const Array& dBetween = t.output(from.channels * from.height * to.width);
  t.map(kernels::blendAcross, assign(between), x, from.width, to.width, 0);
  t.map(kernels::blendDown, t.to(y), between, to.width, from.height, to.height, 0);
  t.map(kernels::blendDown, assign(dBetween), dy, to.width, to.height, from.height, 1);
  t.map(kernels::blendAcross, t.to(dx), dBetween, to.width, from.width, 1);
  const auto along = [](int pixel, int size, int outPixel, int outSize) {
    const double place = outSize == 1 ? 0 : outPixel * (size - 1.0) / (outSize - 1);
    return std::max(0.0, 1 - std::abs(place - pixel));
  };
  const auto weight = [&](int pixel, int outPixel) {
    return along(pixel / from.width, from.height, outPixel / to.width, to.height) *
           along(pixel % from.width, from.width, outPixel % to.width, to.width);
  };
  t.expectPut(y, [&](int r, int c) {
    return sumOver(0, from.pixels(), [&](int p) {
      return weight(p, c % to.pixels()) * x(r, c / to.pixels() * from.pixels() + p);
    });
  });
  t.expectPut(dx, [&](int r, int c) {
    return sumOver(0, to.pixels(), [&](int p) {
      return weight(c % from.pixels(), p) * dy(r, c / from.pixels() * to.pixels() + p);
    });
  });
}

}  // namespace
}  // namespace image

void addImageChecks(Checks& checks) {
  addCheck(checks, "channelsLast", image::checkChannelsLast);
  addCheck(checks, "channelsFirst", image::checkChannelsFirst);
  addCheck(checks, "shiftImage", image::checkShift);
  addCheck(checks, "scaleBox", image::checkScaleBox);
  addCheck(checks, "maxout", image::checkMaxout);
  addCheck(checks, "bilinear", image::checkBilinear);
  image::addNormalisationChecks(checks);
  image::addWindowChecks(checks);
}

}  // namespace math::checks
