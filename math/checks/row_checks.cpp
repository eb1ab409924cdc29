#include <algorithm>
#include <cmath>

#include "math/checks/trial.h"

namespace math::checks {
namespace {

double dot(const Array& a, const Array& b, int r) {
  return sumOver(0, static_cast<int>(a.view.columns), [&](int c) { return a(r, c) * b(r, c); });
}

// Few distinct values, so that there are ties.
const Array& tiedScores(Trial& t) {
  return t.batch(t.columns, [&](int, int) { return t.draw(-6, -1); });
}

void checkSoftmax(Trial& t) {
  const Array &x = t.input(t.columns, 100, 104), &bias = t.table(1, t.columns);
  const Array &y = t.output(t.columns), &dy = t.input(t.columns);
  t.map(kernels::softmaxForward, assign(y), {}, x, bias);
  t.map(kernels::softmaxBackward, update(dy), y, {});
  std::vector<double> totals, means;
  const auto e = [&](int r, int c) { return std::exp(x(r, c) + bias(0, c)); };
  for (int r = 0; r < t.rows; ++r) {
    totals.push_back(sumOver(0, t.columns, [&](int c) { return e(r, c); }));
    means.push_back(sumOver(0, t.columns, [&](int c) { return e(r, c) * dy(r, c); }) / totals[r]);
  }
  t.expectAssigned(y, [&](int r, int c) { return e(r, c) / totals[r]; });
  t.expect(dy, [&](int r, int c) { return e(r, c) / totals[r] * (dy(r, c) - means[r]); });
}

void checkCosine(Trial& t) {
  const Array& a = t.batch(t.columns, [&](int r, int) { return r == 2 ? 0 : t.draw(1, 9) - 4.5; });
  const Array &b = t.input(t.columns, 0.5, 2), &dy = t.input(1);
  const Array &y = t.output(1), &terms = t.output(3);
  const Array &da = t.output(t.columns), &db = t.output(t.columns);
  t.launch(kernels::cosineForward, a, t.to(y), assign(terms), a, b, 5);
  t.map(kernels::cosineBackward, t.to(da), a, b, terms, dy, 0, 5);
  t.map(kernels::cosineBackward, t.to(db), b, a, terms, dy, 1, 5);
  const auto lengths = [&](int r) { return std::sqrt(dot(a, a, r) * dot(b, b, r)); };
  const auto slope = [&](const Array& own, const Array& other) {
    return [&](int r, int c) {
      if (lengths(r) == 0) return 0.0;
      return 5 * dy(r) * (other(r, c) - own(r, c) * dot(a, b, r) / dot(own, own, r)) / lengths(r);
    };
  };
  t.expectPut(y, [&](int r, int) { return lengths(r) == 0 ? 0 : 5 * dot(a, b, r) / lengths(r); });
  t.expectPut(da, slope(a, b));
  t.expectPut(db, slope(b, a));
}

void checkRowBlocks(Trial& t) {
  constexpr int kLength = 19;
  const Array& x = t.output(t.columns);
  const auto capacity = static_cast<int>(x.view.rows);
  const Array& y = t.table(capacity / kLength + 1, t.columns);
  t.map(kernels::sumRowBlocks, t.to(y), x, x.view.liveCount(), capacity, kLength);
  t.expectPut(y, [&](int block, int c) {
    return sumOver(block * kLength, std::min(t.rows, (block + 1) * kLength),
                   [&](int r) { return x(r, c); });
  });
}

void checkArgMax(Trial& t) {
  const Array &x = tiedScores(t), &y = t.ids(0, 1);
  t.launch(kernels::argMax, x, assign(y), x);
  t.expectAssigned(y, [&](int r, int) {
    int best = 0;
    for (int c = 1; c < t.columns; ++c) best = x(r, c) > x(r, best) ? c : best;
    return best;
  });
}

void checkColumnCost(Trial& t, decltype(kernels::squareErrorForward) forward,
                     decltype(kernels::squareErrorBackward) backward,
                     double (*term)(double p, double target)) {
  const Array &p = t.input(t.columns, 0.05, 0.95), &targets = t.input(t.columns, 0, 1);
  const Array &weights = t.input(1), &y = t.output(1), &dp = t.output(t.columns);
  t.launch(forward, p, t.to(y), p, targets, weights);
  t.map(backward, t.to(dp), p, targets, weights, 0.5);
  t.expectPut(y, [&](int r, int) {
    return weights(r) * sumOver(0, t.columns, [&](int c) { return term(p(r, c), targets(r, c)); });
  });
  t.expectPut(dp, [&](int r, int c) {
    constexpr double kStep = 1e-7;
    const double rise = term(p(r, c) + kStep, targets(r, c)) - term(p(r, c) - kStep, targets(r, c));
    return 0.5 * weights(r) * rise / (2 * kStep);
  });
}

void checkCrossEntropy(Trial& t) {
  const Array &p = t.input(t.columns, 0.05, 1), &labels = t.ids(0, t.columns);
  const Array &weights = t.input(1), &y = t.output(1), &dp = t.output(t.columns);
  t.map(kernels::crossEntropyForward, t.to(y), p, labels, weights);
  t.map(kernels::crossEntropyBackward, t.to(dp), p, labels, weights, 0.5);
  t.expectPut(y, [&](int r, int) { return -weights(r) * std::log(p(r, labels.id(r))); });
  t.expectPut(dp,
              [&](int r, int c) { return c == labels.id(r) ? -0.5 * weights(r) / p(r, c) : 0; });
}

void checkTopK(Trial& t) {
  const int k = t.columns / 3 + 1;
  const Array &x = tiedScores(t), &labels = t.ids(0, t.columns);
  const Array &weights = t.input(1), &y = t.output(1);
  t.launch(kernels::missesTopK, x, t.to(y), x, labels, weights, k);
  t.expectPut(y, [&](int r, int) {
    const double own = x(r, labels.id(r));
    const double rank = sumOver(
        0, t.columns, [&](int c) { return x(r, c) > own || (x(r, c) == own && c < labels.id(r)); });
    return rank < k ? 0 : weights(r);
  });
}

}  // namespace

void addRowChecks(Checks& checks) {
  addCheck(checks, "dotRows", [](Trial& t) {
    const Array &a = t.input(t.columns), &b = t.input(t.columns, 0, 0.5), &y = t.output(1);
    t.launch(kernels::dotRows, a, t.to(y), a, b);
    t.expectPut(y, [&](int r, int) { return dot(a, b, r); });
  });
  addCheck(checks, "sumColumns", [](Trial& t) {
    const Array &x = t.input(t.columns), &weights = t.input(1), &y = t.output(1);
    t.launch(kernels::sumColumns, x, t.to(y), x, weights);
    t.expectPut(y, [&](int r, int) {
      return weights(r) * sumOver(0, t.columns, [&](int c) { return x(r, c); });
    });
  });
  addCheck(checks, "countMismatches", [](Trial& t) {
    const Array &x = t.input(t.columns), &targets = t.input(t.columns), &y = t.output(1);
    t.launch(kernels::countMismatches, x, t.to(y), x, targets, {}, 0.5, -0.25, 0.125);
    t.expectPut(y, [&](int r, int) {
      return sumOver(0, t.columns,
                     [&](int c) { return (x(r, c) > 0.5) != (targets(r, c) > -0.25); }) /
             8;
    });
  });
  addCheck(checks, "squareError", [](Trial& t) {
    checkColumnCost(t, kernels::squareErrorForward, kernels::squareErrorBackward,
                    [](double p, double target) { return (p - target) * (p - target); });
  });
  addCheck(checks, "binaryCrossEntropy", [](Trial& t) {
    checkColumnCost(t, kernels::binaryCrossEntropyForward, kernels::binaryCrossEntropyBackward,
                    [](double p, double target) { return -std::log(target > 0.5 ? p : 1 - p); });
  });
  addCheck(checks, "softmax", checkSoftmax);
  addCheck(checks, "cosine", checkCosine);
  addCheck(checks, "sumRowBlocks", checkRowBlocks);
  addCheck(checks, "argMax", checkArgMax);
  addCheck(checks, "crossEntropy", checkCrossEntropy);
  addCheck(checks, "missesTopK", checkTopK);
}

}  // namespace math::checks
