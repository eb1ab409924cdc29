#include "math/checks/core/checks.h"

#include <bit>
#include <numeric>

namespace math::checks {
namespace {

// Of `t.columns` columns of each, from the given ones on.
double dot(const Trial& t, int r, const Array& a, int aFirst, const Array& b, int bFirst) {
  return sumOver(0, t.columns, [&](int c) { return a(r, aFirst + c) * b(r, bFirst + c); });
}

void checkElementFormulas(Trial& t) {
  const Array &a = t.input(t.columns), &b = t.input(t.columns), &g = t.input(t.columns);
  const Array &weights = t.input(1), &ids = t.ids(0, 3);
  std::vector<std::pair<const Array*, Formula>> wanted;
  const auto giving = [&](Formula formula) {
    return t.to(*wanted.emplace_back(&t.output(t.columns), std::move(formula)).first);
  };
  t.map(kernels::multiplyElements, giving([&](int r, int c) { return 1.5 * a(r, c) * b(r, c); }), a,
        b, 1.5);
  t.map(kernels::blendRows,
        giving([&](int r, int c) { return std::lerp(b(r, c), a(r, c), weights(r)); }), a, b,
        weights);
  t.map(kernels::blendRows, giving([&](int r, int c) { return (1 - weights(r)) * b(r, c); }), {}, b,
        weights);
  t.map(kernels::clipForward, giving([&](int r, int c) { return std::clamp(a(r, c), -1.0, 0.5); }),
        a, -1, 0.5);
  t.map(kernels::clipBackward,
        giving([&](int r, int c) { return a(r, c) < -1 || a(r, c) > 0.5 ? 0 : g(r, c); }), g, a, -1,
        0.5);
  t.map(kernels::scaleWhereNegative,
        giving([&](int r, int c) { return g(r, c) * (a(r, c) > 0 ? 1 : b(r, c)); }), g, a, b);
  t.map(kernels::standardize, giving([&](int r, int c) { return (a(r, c) - b(r, c)) * g(r, c); }),
        a, b, g);
  t.map(kernels::copyIfChosen, giving([&](int r, int c) { return ids(r) == 1 ? a(r, c) : 0; }), a,
        ids, 1);
  t.map(kernels::spreadColumn, giving([&](int r, int) { return 3 * weights(r); }), weights, 3);
  for (const auto& [y, formula] : wanted) t.expectPut(*y, formula);
}

void checkPower(Trial& t) {
  // Odd rows have whole exponents, and bases of either sign or 0.
  const Array& x = t.batch(
      t.columns, [&](int r, int) { return (r % 2 == 1 ? t.draw(-4, 5) : t.draw(1, 9)) / 4.0; });
  const Array& w =
      t.batch(1, [&](int r, int) { return r % 2 == 1 ? r % 7 % 4 : t.draw(-9, 9) / 8.0; });
  const Array &dy = t.input(t.columns, 0, 1), &positive = t.input(t.columns, 1, 2);
  const Array &y = t.output(t.columns), &dx = t.output(t.columns), &dw = t.output(1);
  t.map(kernels::powerForward, t.to(y), x, w);
  t.map(kernels::powerBackward, t.to(dx), dy, x, w);
  t.launch(kernels::exponentBackward, dy, t.to(dw), dy, positive, w);
  t.expectPut(y, [&](int r, int c) { return std::pow(x(r, c), w(r)); });
  t.expectPut(dx, [&](int r, int c) {
    return w(r) == 0 ? 0 : dy(r, c) * w(r) * std::pow(x(r, c), w(r) - 1);
  });
  t.expectPut(dw, [&](int r, int) {
    return sumOver(0, t.columns, [&](int c) {
      return dy(r, c) * std::pow(positive(r, c), w(r)) * std::log(positive(r, c));
    });
  });
}

void checkDistance(Trial& t) {
  const Array &a = t.input(t.columns), &g = t.input(t.columns, 0, 0.25), &dy = t.input(1);
  const Array& b =
      t.batch(t.columns, [&](int r, int c) { return r == 2 ? a(r, c) : t.draw(-2, 2); });
  const Array &y = t.output(1), &kept = t.output(1), &da = t.output(t.columns), &dots = t.output(1);
  t.launch(kernels::distanceForward, a, t.to(y), assign(kept), a, b);
  t.map(kernels::distanceBackward, t.to(da), a, b, kept, dy);
  t.launch(kernels::dotDifference, a, t.to(dots), g, a, b);
  std::vector<double> distances(t.rows);
  for (int r = 0; r < t.rows; ++r) {
    distances[r] =
        std::sqrt(sumOver(0, t.columns, [&](int c) { return std::pow(a(r, c) - b(r, c), 2); }));
  }
  t.expectPut(y, [&](int r, int) { return distances[r]; });
  t.expectPut(da, [&](int r, int c) {
    return distances[r] == 0 ? 0 : dy(r) * (a(r, c) - b(r, c)) / distances[r];
  });
  t.expectPut(dots, [&](int r, int) { return dot(t, r, g, 0, a, 0) - dot(t, r, g, 0, b, 0); });
}

void checkNormalize(Trial& t, bool byLength) {
  const Array& x = t.batch(t.columns, [&](int r, int) { return r == 2 ? 0 : t.draw(4, 9) / 4.0; });
  const Array &dy = t.input(t.columns), &y = t.output(t.columns), &sizes = t.output(1);
  const Array& dx = t.output(t.columns);
  t.map(kernels::normalizeForward, t.to(y), assign(sizes), x, byLength ? 1 : 0);
  const Array& dots = t.output(1);
  t.launch(kernels::dotRows, x, assign(dots), dy, x);
  t.map(kernels::normalizeBackward, t.to(dx), dy, x, sizes, dots, byLength ? 1 : 0);
  std::vector<double> inverses(t.rows), along(t.rows);
  for (int r = 0; r < t.rows; ++r) {
    if (r == 2) continue;
    inverses[r] = 1 / (byLength ? std::sqrt(dot(t, r, x, 0, x, 0))
                                : sumOver(0, t.columns, [&](int c) { return x(r, c); }));
    along[r] = dot(t, r, dy, 0, x, 0) * inverses[r];
  }
  t.expectPut(y, [&](int r, int c) { return x(r, c) * inverses[r]; });
  t.expectPut(dx, [&](int r, int c) {
    return inverses[r] * (dy(r, c) - along[r] * (byLength ? x(r, c) * inverses[r] : 1));
  });
}

constexpr int kBlocks = 3;

void checkBlocks(Trial& t) {
  const int n = t.columns;
  const Array &x = t.input(n, 0, 0.5), &weights = t.input(kBlocks), &blocks = t.input(kBlocks * n);
  const Array &outer = t.output(kBlocks * n), &dots = t.output(kBlocks), &sums = t.output(kBlocks);
  const Array &combined = t.output(n), &reversed = t.output(n);
  t.launch(kernels::outerProduct, x, t.to(outer), weights, x, kBlocks);
  t.launch(kernels::dotBlocks, x, t.to(dots), x, blocks, kBlocks, n);
  t.launch(kernels::dotBlocks, x, t.to(sums), {}, blocks, kBlocks, 1);
  t.map(kernels::combineBlocks, t.to(combined), {}, blocks, kBlocks, 0, n);
  t.map(kernels::combineBlocks, t.to(reversed), weights, blocks, kBlocks, 2, -1);
  t.expectPut(outer, [&](int r, int c) { return weights(r, c / n) * x(r, c % n); });
  t.expectPut(dots, [&](int r, int k) { return dot(t, r, x, 0, blocks, k * n); });
  t.expectPut(sums,
              [&](int r, int k) { return sumOver(k, k + n, [&](int c) { return blocks(r, c); }); });
  t.expectPut(combined, [&](int r, int c) {
    return sumOver(0, kBlocks, [&](int k) { return blocks(r, k * n + c); });
  });
  t.expectPut(reversed, [&](int r, int c) {
    return sumOver(0, kBlocks, [&](int k) { return weights(r, k) * blocks(r, 2 - k + c); });
  });
}

void checkCosines(Trial& t) {
  const int n = t.columns;
  const Array &a = t.input(n, 0.5, 2), &dy = t.input(kBlocks);
  const Array& b = t.batch(kBlocks * n, [&](int, int c) { return c < n ? 0 : t.draw(1, 9) - 4.5; });
  const Array &y = t.output(kBlocks), &terms = t.output(3 * kBlocks);
  const Array &da = t.output(n), &db = t.output(kBlocks * n);
  t.launch(kernels::cosinesForward, a, t.to(y), assign(terms), a, b, kBlocks, 2);
  t.launch(kernels::cosinesBackward, a, t.to(da), a, b, terms, dy, kBlocks, 0, 2);
  t.launch(kernels::cosinesBackward, a, t.to(db), a, b, terms, dy, kBlocks, 1, 2);
  struct Dots {
    double ab, aa, bb, scale;
  };
  std::vector<Dots> all;
  for (int i = 0; i < t.rows * kBlocks; ++i) {
    const int r = i / kBlocks, first = i % kBlocks * n;
    const double aa = dot(t, r, a, 0, a, 0), bb = dot(t, r, b, first, b, first);
    all.push_back(bb == 0 ? Dots{0, 1, 1, 0}
                          : Dots{dot(t, r, a, 0, b, first), aa, bb, 2 / std::sqrt(aa * bb)});
  }
  t.expectPut(y,
              [&](int r, int k) { return all[r * kBlocks + k].ab * all[r * kBlocks + k].scale; });
  t.expectPut(da, [&](int r, int c) {
    return sumOver(0, kBlocks, [&](int k) {
      const Dots& d = all[r * kBlocks + k];
      return dy(r, k) * d.scale * (b(r, k * n + c) - a(r, c) * d.ab / d.aa);
    });
  });
  t.expectPut(db, [&](int r, int c) {
    const Dots& d = all[r * kBlocks + c / n];
    return dy(r, c / n) * d.scale * (a(r, c % n) - b(r, c) * d.ab / d.bb);
  });
}

void checkPairs(Trial& t) {
  const Array &a = t.table(5, t.columns, 0, 0.5), &b = t.table(9, t.columns), &bias = t.table(9, 1);
  const Array &aRows = t.ids(0, 5), &bRows = t.ids(-1, 9), &y = t.output(1);
  t.launch(kernels::dotPairs, y.view.columnRange(0, t.columns), t.to(y), a, aRows, b, bRows, bias);
  t.expectPut(y, [&](int e, int) {
    const int left = aRows.id(e), right = bRows.id(e);
    if (right < 0) return 0.0;
    return bias(right) + sumOver(0, t.columns, [&](int c) { return a(left, c) * b(right, c); });
  });
}

void checkPanels(Trial& t) {
  constexpr int kLines = 5, kPanels = 2, kSourceRows = 7;
  const int width = kPanels * 4 * t.columns;
  const std::vector<int> starts = {0, 3, 3, 4, 4 + t.rows % 9, 20};
  std::vector<int> indices(starts.back());
  for (int& index : indices) index = t.draw(0, kSourceRows);
  const Array &source = t.table(kSourceRows, width), &weights = t.table(starts.back(), 1, -1, 1);
  const Array& y = t.table(kLines, width);
  t.launch(kernels::sumEntriesByPanel,
           View{.rows = int64_t{kPanels} * kLines, .columns = t.columns}, t.to(y), source,
           t.ints(starts), t.ints(indices), weights, kLines);
  t.expectPut(y, [&](int r, int c) {
    return sumOver(starts[r], starts[r + 1],
                   [&](int k) { return weights(k) * source(indices[k], c); });
  });
}

void checkProductRuns(Trial& t) {
  constexpr int kLength = 19;
  const Array &a = t.output(t.columns), &b = t.output(t.columns);
  const auto capacity = static_cast<int>(a.view.rows);
  const Array& y = t.table(capacity / kLength + 1, t.columns);
  t.map(kernels::sumProductRuns, t.to(y), a, b, a.view.liveCount(), capacity, kLength, 0.5);
  t.expectPut(y, [&](int run, int c) {
    return sumOver(run * kLength, std::min(t.rows, (run + 1) * kLength),
                   [&](int r) { return a(r, c) * std::min(b(r, c), 0.5); });
  });
}

void checkBestColumns(Trial& t) {
  const int live = t.columns - t.columns / 4, count = std::min(live, t.rows % 10 + 2);
  const Array& x = t.batch(t.columns, [&](int, int) { return t.draw(-40, -1); });
  const Array& y = t.ints(std::vector<int>(t.rows * count), count);
  t.launch(kernels::bestColumns, x, update(y), x, t.ints({live}), count);
  t.expect(y, [&](int r, int k) {
    std::vector<int> order(live);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int c) { return x(r, c); });
    return order[k];
  });
}

void checkSampling(Trial& t) {
  constexpr int kSalt = 5, kRandom = 77;
  // Sums of these are exact.
  const double unit = 1.0 / std::bit_ceil(static_cast<unsigned>(t.columns));
  const Array& x = t.batch(t.columns, [&](int, int) { return t.draw(-1, 4) * unit; });
  const Array& y = t.ids(0, 1);
  const Array& clock = t.ints(std::vector<int>(kClockWords, kRandom), kClockWords);
  t.launch(kernels::sampleColumn, x, assign(y), x, clock, {}, {}, kSalt);
  t.expectAssigned(y, [&](int r, int) {
    double left = dialect::uniformOne(dialect::scramble(kRandom + dialect::scramble(kSalt)), r);
    int c = 0;
    while (c < t.columns - 1 && (left -= x(r, c)) >= 0) ++c;
    return c;
  });
}

}  // namespace

void addCoreChecks(Checks& checks) {
  addCheck(checks, "elementFormulas", checkElementFormulas);
  addCheck(checks, "power", checkPower);
  addCheck(checks, "distance", checkDistance);
  addCheck(checks, "unitSum", [](Trial& t) { checkNormalize(t, false); });
  addCheck(checks, "unitLength", [](Trial& t) { checkNormalize(t, true); });
  addCheck(checks, "blocks", checkBlocks);
  addCheck(checks, "cosines", checkCosines);
  addCheck(checks, "dotPairs", checkPairs);
  addCheck(checks, "sumEntriesByPanel", checkPanels);
  addCheck(checks, "sumProductRuns", checkProductRuns);
  addCheck(checks, "bestColumns", checkBestColumns);
  addCheck(checks, "sampleColumn", checkSampling);
  addCheck(checks, "countOutside", [](Trial& t) {
    const Array &x = t.batch(t.columns, [&](int, int) { return t.draw(-2, 4); }), &y = t.output(1);
    t.launch(kernels::countOutside, x, t.to(y), x, -1, 2);
    t.expectPut(y, [&](int r, int) {
      return sumOver(0, t.columns, [&](int c) { return x(r, c) <= -1 || x(r, c) >= 2; });
    });
  });
  addMoveChecks(checks);
  addCoreCostChecks(checks);
}

}  // namespace math::checks
