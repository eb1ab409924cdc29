#include <cmath>

#include "math/checks/image/checks.h"
#include "math/kernels/image/kernels.h"

namespace math::checks::image {
namespace {

constexpr int kRunLength = 4;

struct Runs {
  Runs(Trial& t, const Size& size, const Array& a, const View& b, const View& centres)
      : count(static_cast<int>(a.view.rows + kRunLength - 1) / kRunLength),
        sums(t.table(count * size.channels, 2)) {
    t.launch(kernels::sumChannelRuns, sums.columnRange(0, size.pixels()), assign(sums), a, b,
             centres, a.view.liveCount(), static_cast<int>(a.view.rows), kRunLength, size.channels);
  }

  int count;
  View sums;
};

// For each channel, the sum of a formula over its pixels in the whole batch.
std::vector<double> sumByChannel(const Trial& t, const Size& size, const Formula& term) {
  std::vector<double> sums(size.channels);
  for (int r = 0; r < t.rows; ++r) {
    for (int c = 0; c < size.all(); ++c) sums[c / size.pixels()] += term(r, c);
  }
  return sums;
}

// The values are far from 0, which a plain sum of squares would not survive.
void checkBatchNormMeasure(Trial& t) {
  const Size size = sizeFor(t);
  const Array& x = t.input(size.all(), 1000, 1002);
  const Array &means = t.table(1, size.channels), &variances = t.table(1, size.channels);
  const Array &movingMeans = t.table(1, size.channels),
              &movingVariances = t.table(1, size.channels);
  const Runs runs(t, size, x, {}, {});
  t.map(kernels::batchNormMeasure, assign(means), assign(variances), update(movingMeans),
        update(movingVariances), runs.sums, x, x.view.liveCount(), static_cast<int>(x.view.rows),
        size.pixels(), runs.count, 0.75F);
  const double count = t.rows * size.pixels();
  const auto mean = sumByChannel(t, size, [&](int r, int c) { return x(r, c) / count; });
  const auto variance = sumByChannel(t, size, [&](int r, int c) {
    return std::pow(x(r, c) - mean[c / size.pixels()], 2) / count;
  });
  const double share = t.rows > 0 ? 0.25 : 0;
  t.expect(means, [&](int, int e) { return mean[e]; });
  t.expect(variances, [&](int, int e) { return variance[e]; });
  t.expect(movingMeans, [&](int, int e) { return std::lerp(movingMeans(0, e), mean[e], share); });
  t.expect(movingVariances,
           [&](int, int e) { return std::lerp(movingVariances(0, e), variance[e], share); });
}

void checkBatchNorm(Trial& t) {
  constexpr float kEpsilon = 0.5;
  const Size size = sizeFor(t);
  const int pixels = size.pixels();
  const auto byChannel = [&]() -> const Array& { return t.table(1, size.channels); };
  const Array &x = t.input(size.all()), &dy = t.input(size.all(), -0.2, 0.2);
  const Array &y = t.output(size.all()), &dx = t.output(size.all());
  const Array &means = byChannel(), &variances = byChannel(), &scales = byChannel();
  const Array &shifts = byChannel(), &dScales = byChannel(), &dShifts = byChannel();
  const View factors = byChannel(), inverses = byChannel(), levels = byChannel(),
             slopes = byChannel();
  t.map(kernels::batchNormFactors, assign(factors), assign(inverses), variances, scales, kEpsilon);
  t.map(kernels::batchNormForward, t.to(y), x, means, factors, shifts, pixels);
  const Runs runs(t, size, dy, x, means);
  t.map(kernels::batchNormGradients, assign(levels), assign(slopes), t.to(dScales), t.to(dShifts),
        runs.sums, inverses, x.view.liveCount(), static_cast<int>(x.view.rows), pixels, runs.count);
  t.map(kernels::batchNormBackward, t.to(dx), dy, x, means, factors, levels, slopes, pixels);

  const auto spread = [&](int e) { return std::sqrt(std::max(0.0, variances(0, e)) + kEpsilon); };
  const auto n = [&](int r, int c) {
    return (x(r, c) - means(0, c / pixels)) / spread(c / pixels);
  };
  const auto dShift = sumByChannel(t, size, [&](int r, int c) { return dy(r, c); });
  const auto dScale = sumByChannel(t, size, [&](int r, int c) { return dy(r, c) * n(r, c); });
  t.expectPut(
      y, [&](int r, int c) { return scales(0, c / pixels) * n(r, c) + shifts(0, c / pixels); });
  t.expectPut(dScales, [&](int, int e) { return dScale[e]; });
  t.expectPut(dShifts, [&](int, int e) { return dShift[e]; });
  t.expectPut(dx, [&](int r, int c) {
    const int e = c / pixels;
    return scales(0, e) / spread(e) *
           (dy(r, c) - (dShift[e] + n(r, c) * dScale[e]) / (t.rows * pixels));
  });
}

void checkResponseNorm(Trial& t) {
  constexpr float kScale = 0.25;
  const float power = t.adds ? 0.75F : 0.625F;
  const Size size = sizeFor(t);
  const int pixels = size.pixels();
  const Array &x = t.input(size.all()), &dy = t.input(size.all());
  const Array &y = t.output(size.all()), &dx = t.output(size.all());
  const View factors = t.output(size.all()), slopes = t.output(size.all());
  t.map(kernels::responseNormForward, t.to(y), assign(factors), assign(slopes), x, pixels, 1, 2,
        kScale, power);
  t.map(kernels::responseNormBackward, t.to(dx), dy, factors, slopes, x, pixels, 1, 2, kScale,
        power);
  const auto over = [&](int c, int first, int last, const std::function<double(int)>& term) {
    return sumOver(first, last + 1, [&](int e) {
      const int other = c + e * pixels;
      return other >= 0 && other < size.all() ? term(other) : 0;
    });
  };
  const auto s = [&](int r, int c) {
    return 1 + kScale * over(c, -1, 2, [&](int k) { return x(r, k) * x(r, k); });
  };
  t.expectPut(y, [&](int r, int c) { return x(r, c) * std::pow(s(r, c), -power); });
  t.expectPut(dx, [&](int r, int c) {
    const double through =
        over(c, -2, 1, [&](int k) { return dy(r, k) * x(r, k) * std::pow(s(r, k), -power - 1); });
    return dy(r, c) * std::pow(s(r, c), -power) - 2 * kScale * power * x(r, c) * through;
  });
}

void checkCrossChannelNorm(Trial& t) {
  const Size size = sizeFor(t);
  const int pixels = size.pixels();
  const Array &x = t.input(size.all(), 0.5, 2), &dy = t.input(size.all());
  const Array &y = t.output(size.all()), &dx = t.output(size.all());
  const Array &gains = t.table(size.channels, 1), &dGains = t.table(size.channels, 1);
  const View units = t.output(size.all()), inverses = t.output(pixels);
  t.launch(kernels::crossChannelNormForward, inverses, t.to(y), assign(units), assign(inverses), x,
           gains, size.channels);
  t.launch(kernels::crossChannelNormBackward, inverses, t.to(dx), dy, units, inverses, gains,
           size.channels);
  const Runs runs(t, size, dy, units, {});
  t.map(kernels::totalChannelProducts, t.to(dGains), runs.sums, runs.count);
  const auto over = [&](int c, const std::function<double(int)>& term) {
    return sumOver(0, size.channels, [&](int e) { return term(e * pixels + c % pixels); });
  };
  const auto length = [&](int r, int c) {
    return std::sqrt(1e-6 + over(c, [&](int k) { return x(r, k) * x(r, k); }));
  };
  const auto dGain =
      sumByChannel(t, size, [&](int r, int c) { return dy(r, c) * x(r, c) / length(r, c); });
  t.expectPut(y, [&](int r, int c) { return gains(c / pixels) * x(r, c) / length(r, c); });
  t.expectPut(dGains, [&](int e, int) { return dGain[e]; });
  t.expectPut(dx, [&](int r, int c) {
    const double along = over(c, [&](int k) { return gains(k / pixels) * dy(r, k) * x(r, k); });
    const double n = length(r, c);
    return (gains(c / pixels) * dy(r, c) - x(r, c) * along / (n * n)) / n;
  });
}

}  // namespace

void addNormalisationChecks(Checks& checks) {
  addCheck(checks, "batchNormMeasure", checkBatchNormMeasure);
  addCheck(checks, "batchNorm", checkBatchNorm);
  addCheck(checks, "responseNorm", checkResponseNorm);
  addCheck(checks, "crossChannelNorm", checkCrossChannelNorm);
}

}  // namespace math::checks::image
