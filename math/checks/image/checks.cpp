#include "math/checks/image/checks.h"

#include <algorithm>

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

// Pixels draw on others that are near together, further apart or anywhere, and some on none.
void checkResampling(Trial& t, bool goesDown) {
  constexpr int kMostTaps = 3;
  const int to = t.columns, spacing = 1 + t.rows % 3, from = spacing * to + kMostTaps;
  const int channels = 2, width = goesDown ? 1 + t.rows % 11 : 1;
  std::vector<int> firsts, counts;
  for (int j = 0; j < to; ++j) {
    firsts.push_back(t.rows == 21 ? t.draw(0, spacing * to) : spacing * j);
    counts.push_back(t.draw(0, kMostTaps + 1));
  }
  const Array& taps = t.fixed(2 + kMostTaps, to, [&](int r, int j) {
    return r == 0 ? firsts[j] : r == 1 ? counts[j] : r - 2 < counts[j] ? t.draw(-8, 8) / 4.0 : 0;
  });
  const Array &x = t.input(channels * from * width), &y = t.output(channels * to * width);
  if (goesDown) {
    t.map(kernels::resampleDown, t.to(y), x, taps, width, from, to);
  } else {
    t.map(kernels::resampleAcross, t.to(y), x, taps, from, to, kMostTaps);
  }
  t.expectPut(y, [&](int r, int c) {
    const Size::Place place = Size{channels, to, width}.placeOf(c);
    return sumOver(0, counts[place.y], [&](int k) {
      return taps(2 + k, place.y) *
             Size{channels, from, width}.at(x, r, place.channel, firsts[place.y] + k, place.x);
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
  addCheck(checks, "resampleDown", [](Trial& t) { image::checkResampling(t, true); });
  addCheck(checks, "resampleAcross", [](Trial& t) { image::checkResampling(t, false); });
  image::addNormalisationChecks(checks);
  image::addWindowChecks(checks);
}

}  // namespace math::checks
