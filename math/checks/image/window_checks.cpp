#include <algorithm>
#include <cmath>

#include "math/checks/image/checks.h"
#include "math/windows.h"

namespace math::checks::image {
namespace {

using Pass = Convolution::Pass;

Slide slide(int size, int window, int stride, int padding, int dilation = 1) {
  return {size,    window,   stride,
          padding, dilation, (size + 2 * padding - (window - 1) * dilation - 1) / stride + 1};
}

// Calls visit(position, tap, pixel) for each tap that lies on the image.
template <class Visit>
void forEachTap(const Windows& windows, const Visit& visit) {
  const auto& [down, across] = windows;
  for (int position = 0; position < down.positions * across.positions; ++position) {
    for (int tap = 0; tap < down.window * across.window; ++tap) {
      const int y = position / across.positions * down.stride - down.padding +
                    tap / across.window * down.dilation;
      const int x = position % across.positions * across.stride - across.padding +
                    tap % across.window * across.dilation;
      if (y >= 0 && y < down.size && x >= 0 && x < across.size)
        visit(position, tap, y * across.size + x);
    }
  }
}

// An expected matrix that is added up term by term.
class Sums {
 public:
  explicit Sums(const Array& shape)
      : columns_(shape.view.columns), sums_(shape.view.rows * columns_) {}
  double& at(int64_t row, int64_t column) { return sums_[row * columns_ + column]; }
  double operator()(int row, int column) const { return sums_[row * columns_ + column]; }

 private:
  int64_t columns_;
  std::vector<double> sums_;
};

void checkConvolution(Trial& t, const ConvolutionShape& shape, bool hasOwnFilters) {
  const auto imageSize = static_cast<int>(shape.channels * shape.pixels());
  const auto outputSize = static_cast<int>(shape.filters * shape.positions());
  const auto depth = static_cast<int>(shape.groupChannels() * shape.taps());
  const int weightCount = shape.filters * depth;
  // Every sum is of order 1.
  const double weightLimit = 1 / std::sqrt(depth);
  const double gradientLimit = 1 / std::sqrt(static_cast<double>(1 + t.rows * shape.positions()));
  const Array& x = t.input(imageSize, -1, 1);
  const Array& dy = t.input(outputSize, -gradientLimit, gradientLimit);
  const Array& w =
      hasOwnFilters ? t.input(weightCount) : t.table(1, weightCount, -weightLimit, weightLimit);
  const Array &y = t.output(outputSize), &dx = t.output(imageSize);
  const Array& dw = hasOwnFilters ? t.output(weightCount) : t.table(1, weightCount);
  const auto convolve = [&](Pass pass, const Array& c, const Array& a, const Array& b) {
    if (hasOwnFilters) return convolveWithOwnFilters(t, pass, shape, t.to(c), a, b);
    t.convolve(pass, shape, t.to(c), a, b);
  };
  convolve(Pass::kOutput, y, x, w);
  convolve(Pass::kImageGradient, dx, dy, w);
  convolve(Pass::kWeightGradient, dw, x, dy);

  Sums wantedY(y), wantedDx(dx), wantedDw(dw);
  for (int r = 0; r < t.rows; ++r) {
    const int weightRow = hasOwnFilters ? r : 0;
    forEachTap({shape.down, shape.across}, [&](int position, int tap, int pixel) {
      for (int f = 0; f < shape.filters; ++f) {
        const auto output = static_cast<int>(f * shape.positions() + position);
        const double gradient = dy(r, output);
        for (int c = 0; c < shape.groupChannels(); ++c) {
          const int channel = f / shape.groupFilters() * shape.groupChannels() + c;
          const auto input = static_cast<int>(channel * shape.pixels() + pixel);
          const auto weight = static_cast<int>(c * shape.taps() + tap) + f * depth;
          wantedY.at(r, output) += w(weightRow, weight) * x(r, input);
          wantedDx.at(r, input) += w(weightRow, weight) * gradient;
          wantedDw.at(weightRow, weight) += x(r, input) * gradient;
        }
      }
    });
  }
  t.expectPut(y, wantedY);
  t.expectPut(dx, wantedDx);
  t.expectPut(dw, wantedDw);
}

// Large shapes are for the forms with few rows, which keeps the checks quick.
void checkAnyConvolution(Trial& t) {
  const ConvolutionShape shape =
      t.rows == 1   ? ConvolutionShape{3, 36, 1, slide(20, 3, 1, 2), slide(31, 4, 2, 1)}
      : t.rows == 5 ? ConvolutionShape{36, 6, 2, slide(7, 1, 3, 0), slide(9, 2, 3, 2, 2)}
      : t.rows == 6 ? ConvolutionShape{4, 4, 4, slide(18, 3, 2, 1), slide(17, 3, 2, 1)}
      : t.rows == 7 ? ConvolutionShape{5, 3, 1, slide(1, 1, 1, 0), slide(1, 1, 1, 0)}
                    : ConvolutionShape{2, 4, 1, slide(4, 2, 1, 0, 2), slide(5, 3, 2, 1)};
  checkConvolution(t, shape, false);
}

// Shapes for which a device may use Winograd's method.
void checkSquareConvolution(Trial& t, int window) {
  const auto square = [&](int channels, int filters, int groups, int height, int width,
                          int padding) {
    return ConvolutionShape{channels, filters, groups, slide(height, window, 1, padding),
                            slide(width, window, 1, window / 2)};
  };
  checkConvolution(t,
                   t.rows == 1 && t.columns == 1 ? square(8, 9, 1, 22, 26, window)
                   : t.rows == 5                 ? square(35, 18, 1, 4, 4, window / 2)
                   : t.rows == 7                 ? square(16, 20, 2, 3 + window, 7, 0)
                   : t.rows > 21                 ? square(2, 4, 1, 2, 2, window / 2)
                                                 : square(8, 8, 1, 4, 4, window / 2),
                   false);
}

void checkOwnFilters(Trial& t) {
  checkConvolution(t, {2, 3, 1, slide(4, 2, 1 + t.columns % 2, 1), slide(5, 3, 2, 0)}, true);
}

void checkPatches(Trial& t) {
  constexpr int kChannels = 2;
  Windows windows{slide(5, 2, 1 + t.columns % 3, 1, 2), slide(4, 3, 2, 0)};
  ++windows.across.positions;  // one overhangs
  const int positions = windows.down.positions * windows.across.positions;
  const Array &x = t.input(kChannels * 20), &dx = t.output(kChannels * 20);
  const Array& y = t.table(t.rows * positions, kChannels * 6);
  const Array& dy = t.table(t.rows * positions, kChannels * 6);
  launchOverWindows(t, kernels::unfoldPatches, y, std::tuple(t.to(y), x.view), windows,
                    windows.dilations());
  launchOverWindows(t, kernels::foldPatches, dx, std::tuple(t.to(dx), dy.view), windows,
                    windows.dilations());
  Sums wantedY(y), wantedDx(dx);
  for (int plane = 0; plane < t.rows * kChannels; ++plane) {
    const int r = plane / kChannels, e = plane % kChannels;
    forEachTap(windows, [&](int position, int tap, int pixel) {
      wantedY.at(r * positions + position, e * 6 + tap) = x(r, e * 20 + pixel);
      wantedDx.at(r, e * 20 + pixel) += dy(r * positions + position, e * 6 + tap);
    });
  }
  t.expectPut(y, wantedY);
  t.expectPut(dx, wantedDx);
}

// Its windows are apart, overlap a little or a lot, or lie outside the image. Values often tie.
void checkMaxPooling(Trial& t, bool inTwoPasses) {
  constexpr int kChannels = 3;
  const std::array choices = {Windows{slide(5, 2, 2, 1), slide(90, 2, 2, 0)},
                              Windows{slide(6, 2, 2, 0), slide(5, 2, 2, 3)},
                              Windows{slide(7, 3, 2, 1), slide(6, 1, 2, 0)},
                              Windows{slide(9, 4, 1, 0), slide(8, 5, 2, 2)},
                              Windows{slide(5, 2, 2, 0), slide(21, 2, 3, 0)},
                              Windows{slide(4, 2, 3, 3), slide(19, 9, 9, 1)}};
  const Windows& windows = choices[(t.rows + t.columns % 3) % choices.size()];
  const int pixels = windows.down.size * windows.across.size;
  const int positions = windows.down.positions * windows.across.positions;
  const Array& x = t.batch(kChannels * pixels, [&](int, int) { return t.draw(-4, 2); });
  const Array& dy = t.input(kChannels * positions);
  const Array &y = t.output(kChannels * positions), &dx = t.output(kChannels * pixels);
  const Array& winners = t.output(kChannels * positions);
  const auto between = [&] {
    return inTwoPasses ? t.output(kChannels * windows.down.positions * windows.across.size).view
                       : View{};
  };
  const View maxima = between(), places = between();
  recordMaxima(t, y, winners, x, windows, maxima, places);
  recordGradientOfMaxima(t, t.to(dx), dy, winners, windows);

  std::vector<std::vector<int>> covered(positions);
  forEachTap(windows, [&](int position, int, int pixel) { covered[position].push_back(pixel); });
  Sums wantedY(y), wantedDx(dx);
  for (int r = 0; r < t.rows; ++r) {
    for (int c = 0; c < kChannels * positions; ++c) {
      const int plane = c / positions * pixels;
      const std::vector<int>& window = covered[c % positions];
      if (window.empty()) continue;
      const int winner = std::ranges::max(window, {}, [&](int p) { return x(r, plane + p); });
      wantedY.at(r, c) = x(r, plane + winner);
      wantedDx.at(r, plane + winner) += dy(r, c);
    }
  }
  t.expectAssigned(y, wantedY);
  t.expectPut(dx, wantedDx);
}

}  // namespace

void addWindowChecks(Checks& checks) {
  addCheck(checks, "convolution", checkAnyConvolution);
  addCheck(checks, "convolution3x3", [](Trial& t) { checkSquareConvolution(t, 3); });
  addCheck(checks, "convolution5x5", [](Trial& t) { checkSquareConvolution(t, 5); });
  addCheck(checks, "convolutionWithOwnFilters", checkOwnFilters);
  addCheck(checks, "imagePatches", checkPatches);
  addCheck(checks, "imageMaxPooling", [](Trial& t) { checkMaxPooling(t, false); });
  addCheck(checks, "imageMaxPoolingInTwoPasses", [](Trial& t) { checkMaxPooling(t, true); });
}

}  // namespace math::checks::image
