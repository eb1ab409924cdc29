#include <numeric>

#include "math/checks/core/checks.h"

namespace math::checks {
namespace {

double slopeOf(const std::function<double(double)>& f, double x) {
  constexpr double kStep = 1e-7;
  return (f(x + kStep) - f(x - kStep)) / (2 * kStep);
}

double logistic(double score, double target) {
  return std::log1p(std::exp(score)) - target * score;
}

View overSpans(const Array& rows) { return rows.view.columnRange(0, 16); }

void checkColumnCosts(Trial& t) {
  const Array &p = t.input(t.columns, 0.05, 0.95), &targets = t.input(t.columns, 0, 1);
  const Array& weights = t.input(1);
  const Array &huber = t.output(1), &dHuber = t.output(t.columns);
  const Array &soft = t.output(1), &dSoft = t.output(t.columns);
  t.launch(kernels::huberForward, p, t.to(huber), p, targets, weights, 0.25);
  t.map(kernels::huberBackward, t.to(dHuber), p, targets, weights, 0.25, 0.5);
  t.launch(kernels::softBinaryForward, p, t.to(soft), p, targets, weights);
  t.map(kernels::softBinaryBackward, t.to(dSoft), p, targets, weights, 0.5);
  const auto expect = [&](const Array& y, const Array& dp, double (*term)(double, double)) {
    t.expectPut(y, [&](int r, int) {
      return weights(r) *
             sumOver(0, t.columns, [&](int c) { return term(p(r, c), targets(r, c)); });
    });
    t.expectPut(dp, [&](int r, int c) {
      return 0.5 * weights(r) * slopeOf([&](double x) { return term(x, targets(r, c)); }, p(r, c));
    });
  };
  expect(huber, dHuber, [](double x, double target) {
    const double error = std::abs(x - target);
    return error <= 0.25 ? error * error / 2 : 0.25 * (error - 0.125);
  });
  expect(soft, dSoft, [](double x, double target) {
    return -target * std::log(x) - (1 - target) * std::log(1 - x);
  });
}

// For a kernel that leaves weight * cost(row, x(row)) and its derivative.
void expectCostAndSlope(Trial& t, const Array& y, const Array& slopes, const Array& weights,
                        const std::function<double(int)>& x,
                        const std::function<double(int, double)>& cost) {
  t.expectPut(y, [&](int r, int) { return weights(r) * cost(r, x(r)); });
  t.expectAssigned(slopes, [&](int r, int) {
    return weights(r) * slopeOf([&](double at) { return cost(r, at); }, x(r));
  });
}

void checkSelfNorm(Trial& t) {
  const Array &p = t.input(t.columns, 0.1, 1), &weights = t.input(1);
  const Array &y = t.output(1), &slopes = t.output(1);
  t.launch(kernels::selfNormPenalty, p, t.to(y), assign(slopes), p, weights, 0.25);
  expectCostAndSlope(
      t, y, slopes, weights,
      [&](int r) { return sumOver(0, t.columns, [&](int c) { return p(r, c); }); },
      [](int, double z) { return std::log(z) + 0.25 * std::pow(std::log(z), 2); });
}

void checkMargin(Trial& t) {
  const Array &p = t.input(1, -3, 3), &labels = t.ids(0, 2), &weights = t.input(1);
  const Array &y = t.output(1), &slopes = t.output(1);
  t.map(kernels::huberMargin, t.to(y), assign(slopes), p, labels, weights);
  expectCostAndSlope(
      t, y, slopes, weights, [&](int r) { return p(r); },
      [&](int r, double x) {
        const double m = x * (2 * labels(r) - 1);
        return m < -1 ? -4 * m : m < 1 ? (1 - m) * (1 - m) : 0;
      });
}

void checkPairCost(Trial& t) {
  const Array &left = t.input(1), &right = t.input(1), &weights = t.input(1);
  const Array& targets = t.batch(1, [&](int, int) { return t.draw(0, 3) / 2.0; });
  const Array &y = t.output(1), &slopes = t.output(1), &ordered = t.output(1),
              &others = t.output(1);
  t.map(kernels::pairCost, t.to(y), assign(slopes), left, right, targets, weights);
  t.map(kernels::countOrderedPairs, t.to(ordered), t.to(others), left, right, targets, weights);
  expectCostAndSlope(
      t, y, slopes, weights, [&](int r) { return left(r) - right(r); },
      [&](int r, double x) { return logistic(x, targets(r)); });
  const auto agrees = [&](int r) { return (left(r) - right(r)) * (targets(r) - 0.5) > 0; };
  t.expectPut(ordered, [&](int r, int) { return agrees(r) ? weights(r) : 0; });
  t.expectPut(others, [&](int r, int) { return agrees(r) ? 0 : weights(r); });
}

void checkSpanCosts(Trial& t) {
  const std::vector<int> starts = t.spanStarts(t.rows);
  const int count = starts.back();
  const Array &scores = t.table(count, 1), &noise = t.table(count, 1, 0.1, 2);
  const Array& targets = t.fixed(count, 1, [&](int, int) { return t.draw(0, 2); });
  const Array &tree = t.output(1), &dTree = t.table(count, 1);
  const Array &contrast = t.output(1), &dContrast = t.table(count, 1);
  t.launch(kernels::logisticSpans, overSpans(tree), t.to(tree), assign(dTree), scores, targets,
           t.ints(starts), 0.5);
  t.launch(kernels::contrastSpans, overSpans(tree), t.to(contrast), assign(dContrast), scores,
           targets, noise, t.ints(starts), {}, 0.5);
  const auto expect = [&](const Array& y, const Array& slopes, const auto& cost) {
    t.expectPut(y, [&](int r, int) {
      return sumOver(starts[r], starts[r + 1], [&](int e) { return cost(e, scores(e)); });
    });
    t.expect(slopes, [&](int e, int) {
      return 0.5 * slopeOf([&](double x) { return cost(e, x); }, scores(e));
    });
  };
  expect(tree, dTree, [&](int e, double x) { return logistic(x, targets(e)); });
  expect(contrast, dContrast, [&](int e, double x) {
    const double o = 1 / (1 + std::exp(-x));
    return -std::log((targets(e) > 0 ? o : noise(e)) / (o + noise(e)));
  });
}

// By sorting, as LambdaRank is usually written.
void rankList(const Array& scores, const Array& relevances, int begin, int end, int counted,
              int sorted, std::vector<double>& quality, std::vector<double>& gradient) {
  const auto gain = [&](int i) { return std::exp2(relevances(i)) - 1; };
  const auto discount = [](int place, int limit) {
    return place < limit ? 1 / std::log(place + 2) : 0;
  };
  std::vector<int> order(end - begin);
  const auto sortBy = [&](const Array& key) {
    std::iota(order.begin(), order.end(), begin);
    std::ranges::stable_sort(order, std::greater(), [&](int i) { return key(i); });
    return sumOver(0, end - begin, [&](int p) { return discount(p, counted) * gain(order[p]); });
  };
  const double actual = sortBy(scores), ideal = sortBy(relevances);
  if (ideal == 0) return;
  for (int p = 0; p < end - begin; ++p) {
    const int i = order[p];
    quality[i] = actual / ideal;
    for (int q = p + 1; q < end - begin && p < sorted; ++q) {
      const int j = order[q];
      const double delta = (gain(i) - gain(j)) * (discount(p, sorted) - discount(q, sorted));
      const double lambda = delta / (1 + std::exp(scores(i) - scores(j))) / ideal;
      gradient[i] -= lambda;
      gradient[j] += lambda;
    }
  }
}

void checkLambdaRank(Trial& t) {
  constexpr int kCounted = 3, kSorted = 7;
  std::vector<int> starts = {0}, listOf;
  while (starts.back() < t.rows) {
    starts.push_back(std::min(t.rows, starts.back() + t.draw(0, starts.size() % 2 == 0 ? 40 : 4)));
    listOf.resize(starts.back(), static_cast<int>(starts.size()) - 2);
  }
  const Array& scores = t.batch(1, [&](int, int) { return t.draw(-9, 9) / 4.0; });
  const Array& relevances = t.batch(1, [&](int, int) { return t.draw(0, 3); });
  const Array &gains = t.output(1), &discounts = t.output(1), &ideal = t.output(1);
  const Array &actual = t.output(1), &inverses = t.output(1), &y = t.output(1), &ds = t.output(1);
  const View lists = t.ints(starts), spanOf = t.ints(listOf);
  t.launch(kernels::rankItems, overSpans(y), assign(gains), assign(discounts), assign(ideal),
           assign(actual), scores, relevances, lists, spanOf, kCounted, kSorted);
  t.launch(kernels::listQuality, overSpans(y), t.to(y), assign(inverses), ideal, actual, lists,
           spanOf);
  t.launch(kernels::sumLambdas, overSpans(y), t.to(ds), scores, gains, discounts, inverses, lists,
           spanOf, 0.5);
  std::vector<double> quality(t.rows), gradient(t.rows);
  for (size_t i = 1; i < starts.size(); ++i) {
    rankList(scores, relevances, starts[i - 1], starts[i], kCounted, kSorted, quality, gradient);
  }
  t.expectPut(y, [&](int r, int) { return quality[r]; });
  t.expectPut(ds, [&](int r, int) { return 0.5 * gradient[r]; });
}

}  // namespace

void addCoreCostChecks(Checks& checks) {
  addCheck(checks, "huberAndSoftBinary", checkColumnCosts);
  addCheck(checks, "selfNormPenalty", checkSelfNorm);
  addCheck(checks, "huberMargin", checkMargin);
  addCheck(checks, "pairCost", checkPairCost);
  addCheck(checks, "spanCosts", checkSpanCosts);
  addCheck(checks, "lambdaRank", checkLambdaRank);
}

}  // namespace math::checks
