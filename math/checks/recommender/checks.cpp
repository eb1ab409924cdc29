#include <algorithm>
#include <bit>
#include <cmath>

#include "math/checks/trial.h"
#include "math/kernels/recommender/kernels.h"

namespace math::checks {
namespace {

constexpr int kTableRows = 9;

struct SparseRows {
  SparseRows(Trial& t, int rows, int idLimit)
      : starts(t.spanStarts(rows)),
        ids(starts.back()),
        weights(t.table(starts.back(), 1, -0.5, 0.5)) {
    std::ranges::generate(ids, [&] { return t.draw(0, idLimit); });
  }
  double sum(int row, const std::function<double(int)>& term) const {
    return sumOver(starts[row], starts[row + 1], term);
  }

  std::vector<int> starts, ids;
  const Array& weights;
};

// The sum of term(i) * term(j) over i < j.
double sumOfPairs(int begin, int end, const std::function<double(int)>& term) {
  const double squares = sumOver(begin, end, [&](int i) { return term(i) * term(i); });
  return (std::pow(sumOver(begin, end, term), 2) - squares) / 2;
}

void checkProductPlus(Trial& t) {
  const Array &a = t.input(t.columns), &b = t.input(t.columns), &y = t.output(t.columns);
  t.map(kernels::productPlus, t.to(y), a, b, t.adds ? a.view : View{}, 3);
  t.expectPut(y, [&](int r, int c) { return 3 * a(r, c) * b(r, c) + (t.adds ? a(r, c) : 0); });
}

void checkEntriesByField(Trial& t) {
  constexpr int kFields = 3;
  const int width = t.columns;
  const SparseRows x(t, t.rows * kFields, kTableRows);
  const Array &table = t.table(kTableRows, width), &y = t.output(kFields * width);
  const Array &wide = t.input(kFields * width), &tall = t.table(kFields * t.rows, width);
  t.launch(kernels::sumEntriesByField, y.view.columnRange(0, width), t.to(y), table,
           t.ints(x.starts), t.ints(x.ids), x.weights, kFields);
  const Array& lookedUp = t.output(kFields * width);
  std::vector<int> ids(size_t{kFields} * t.rows);
  std::ranges::generate(ids, [&] { return t.draw(-1, kTableRows); });
  t.launch(kernels::sumEntriesByField, y.view.columnRange(0, width), t.to(lookedUp), table, {},
           t.ints(ids), {}, kFields);
  t.map(kernels::fieldsToRows, t.to(tall), wide, kFields);
  t.expectPut(y, [&](int r, int c) {
    return x.sum(r * kFields + c / width,
                 [&](int k) { return x.weights(k) * table(x.ids[k], c % width); });
  });
  t.expectPut(lookedUp, [&](int r, int c) {
    const int id = ids[r * kFields + c / width];
    return id < 0 ? 0 : table(id, c % width);
  });
  t.expectPut(tall, [&](int r, int c) { return wide(r / kFields, r % kFields * width + c); });
}

void checkEntryPairs(Trial& t) {
  const SparseRows x(t, t.rows, kTableRows);
  const Array &table = t.table(kTableRows, t.columns, -0.5, 0.5), &ids = t.ids(0, kTableRows);
  const Array &y = t.output(1), &sums = t.output(t.columns), &dRows = t.output(t.columns);
  const Array &givenSums = t.table(kTableRows, t.columns), &dy = t.table(kTableRows, 1);
  const View starts = t.ints(x.starts), indices = t.ints(x.ids);
  t.launch(kernels::entryPairsForward, sums, t.to(y), assign(sums), table, starts, indices,
           x.weights);
  t.map(kernels::entryPairsBackward, t.to(dRows), table, ids, givenSums, dy, starts, indices,
        x.weights);
  const auto column = [&](int c) {
    return [&, c](int k) { return x.weights(k) * table(x.ids[k], c); };
  };
  t.expectAssigned(sums, [&](int r, int c) { return x.sum(r, column(c)); });
  t.expectPut(y, [&](int r, int) {
    return sumOver(0, t.columns,
                   [&](int c) { return sumOfPairs(x.starts[r], x.starts[r + 1], column(c)); });
  });
  t.expectPut(dRows, [&](int r, int c) {
    return x.sum(r, [&](int k) {
      return x.weights(k) * dy(x.ids[k]) *
             (givenSums(x.ids[k], c) - x.weights(k) * table(ids.id(r), c));
    });
  });
}

void checkFieldPairs(Trial& t) {
  constexpr int kFields = 4;
  const int width = t.columns;
  const Array &x = t.input(kFields * width, -0.5, 0.5), &dy = t.input(1);
  const Array &y = t.output(1), &sums = t.output(width), &dx = t.output(kFields * width);
  t.launch(kernels::fieldPairsForward, sums, t.to(y), assign(sums), x, kFields);
  t.launch(kernels::fieldPairsBackward, sums, t.to(dx), x, sums, dy, kFields);
  const auto column = [&](int r, int c) {
    return [&, r, c](int f) { return x(r, f * width + c); };
  };
  t.expectPut(y, [&](int r, int) {
    return sumOver(0, width, [&](int c) { return sumOfPairs(0, kFields, column(r, c)); });
  });
  t.expectPut(dx, [&](int r, int c) {
    return dy(r) * (sumOver(0, kFields, column(r, c % width)) - x(r, c));
  });
}

void checkFieldDots(Trial& t, int fields, int width) {
  std::vector<std::pair<int, int>> pairs;
  for (int i = 0; i < fields; ++i) {
    for (int j = 0; j < i; ++j) pairs.emplace_back(i, j);
  }
  const auto count = static_cast<int>(pairs.size());
  const Array &x = t.input(fields * width, -1, 1), &dy = t.input(count);
  const Array &transposed = t.output(fields * width), &y = t.output(count);
  const Array& dx = t.output(fields * width);
  const View byField = x.view.columnRange(0, fields);
  t.launch(kernels::transposeFields, byField, assign(transposed), x, fields, width);
  t.launch(kernels::fieldDotsForward, byField, t.to(y), x, transposed, width);
  t.launch(kernels::fieldDotsBackward, x.view.columnRange(0, width), t.to(dx), x, dy, fields);
  const Array& direct = t.output(count);
  t.launch(kernels::wideFieldDotsForward, x.view.columnRange(0, width), t.to(direct), x, fields);
  const auto dot = [&](int r, int p) {
    return sumOver(0, width, [&](int k) {
      return x(r, pairs[p].first * width + k) * x(r, pairs[p].second * width + k);
    });
  };
  t.expectPut(y, dot);
  t.expectPut(direct, dot);
  t.expectPut(dx, [&](int r, int c) {
    return sumOver(0, fields, [&](int other) {
      const int i = std::max(c / width, other), j = std::min(c / width, other);
      return i == j ? 0 : dy(r, i * (i - 1) / 2 + j) * x(r, other * width + c % width);
    });
  });
}

void checkDotWithOwnSpan(Trial& t) {
  const Array &x = t.input(t.columns, -1, 1), &bySpan = t.table(kTableRows, t.columns, -1, 1);
  const Array &spanOf = t.ids(0, kTableRows), &y = t.output(1);
  t.launch(kernels::dotWithOwnSpan, x, t.to(y), x, bySpan, spanOf, 0.5);
  t.expectPut(y, [&](int r, int) {
    return 0.5 * sumOver(0, t.columns, [&](int c) { return x(r, c) * bySpan(spanOf.id(r), c); });
  });
}

void checkLogisticCost(Trial& t) {
  const Array& z = t.batch(1, [&](int r, int) { return t.draw(-9, 9) * (r % 3 == 0 ? 50 : 0.5); });
  const Array& target = t.batch(1, [&](int, int) { return t.draw(0, 3) / 2.0; });
  const Array &weight = t.input(1), &y = t.output(1), &dz = t.output(1);
  t.map(kernels::logisticCostForward, t.to(y), z, target, weight);
  t.map(kernels::logisticCostBackward, t.to(dz), z, target, weight, 3);
  t.expectPut(
      y, [&](int r, int) { return weight(r) * (std::log1p(std::exp(z(r))) - z(r) * target(r)); });
  t.expectPut(dz,
              [&](int r, int) { return 3 * weight(r) * (1 / (1 + std::exp(-z(r))) - target(r)); });
}

void checkInBatchOffsets(Trial& t) {
  const Array& logShare = t.batch(1, [&](int, int) { return -t.draw(0, 40) / 2.0; });
  const Array &firstRows = t.ids(0, 1), &y = t.output(1), &kept = t.output(1);
  std::vector<int> own(t.rows);
  for (int r = 0; r < t.rows; ++r) own[r] = r;
  t.map(kernels::inBatchOffsets, assign(y), firstRows, {});
  t.map(kernels::inBatchOffsets, assign(kept), t.ints(own), logShare);
  t.expectAssigned(y, [](int r, int) { return r == 0 ? 0 : -INFINITY; });
  t.expectAssigned(
      kept, [&](int r, int) { return -std::log(1 - std::pow(1 - std::exp(logShare(r)), t.rows)); });
}

void checkCandidateSoftmax(Trial& t, bool isInBatch) {
  const int counted = isInBatch ? std::min(t.rows, t.columns) : t.columns;
  const Array &scores = t.input(t.columns, 50, 52), &weight = t.input(1), &y = t.output(1);
  const Array& offsets =
      t.fixed(1, t.columns, [&](int, int c) { return c == 3 ? -INFINITY : c % 3; });
  const Array &targets = t.ids(0, std::clamp(counted, 1, 3)), &skips = t.ids(1, 9);
  const auto ifInBatch = [&](const View& view) { return isInBatch ? view : View{}; };
  t.launch(kernels::candidateSoftmax, scores, t.to(y), update(scores), ifInBatch(offsets), {},
           ifInBatch(targets), isInBatch ? View{} : skips.view, weight, 2, 0.25);
  const auto e = [&](int r, int c) {
    if (c >= counted || (!isInBatch && c == skips.id(r))) return 0.0;
    return std::exp(2 * scores(r, c) + (isInBatch ? offsets(0, c) : 0));
  };
  std::vector<double> totals(t.rows);
  for (int r = 0; r < t.rows; ++r)
    totals[r] = sumOver(0, t.columns, [&](int c) { return e(r, c); });
  const auto target = [&](int r) { return isInBatch ? targets.id(r) : 0; };
  t.expectPut(y, [&](int r, int) { return -weight(r) * std::log(e(r, target(r)) / totals[r]); });
  t.expect(scores, [&](int r, int c) {
    return weight(r) / 2 * (e(r, c) / totals[r] - (c == target(r) ? 1 : 0));
  });
}

constexpr float kRate = 0.25, kL1 = 0.75, kL2 = 0.5, kEpsilon = 0.125;

View clockOf(Trial& t) {
  std::vector<int> clock(kClockWords);
  clock[kClockRate] = std::bit_cast<int>(kRate);
  return t.ints(clock, kClockWords);
}

// Against the method as it was published, in terms of z.
void checkFtrl(Trial& t) {
  const Array& x = t.fixed(t.rows, t.columns, [&](int, int) { return t.draw(-2, 3) / 16.0; });
  const Array &n = t.table(t.rows, t.columns, 0, 2), &held = t.table(t.rows, t.columns, -kL1, kL1);
  const Array& g = t.table(t.rows, t.columns);
  t.launch(kernels::ftrlStep, x, update(x), {}, update(n), update(held), {}, update(g), {}, {}, {},
           {}, {}, {}, clockOf(t), 1, 1, 0, kL2, 0, kL1, 0, kEpsilon);
  const auto nAfter = [&](int r, int c) { return n(r, c) + g(r, c) * g(r, c); };
  const auto stiffness = [](double sum) { return (kEpsilon + std::sqrt(sum)) / kRate + kL2; };
  const auto zAfter = [&](int r, int c) {
    const double w = x(r, c);
    const double z = -stiffness(n(r, c)) * w - (w == 0 ? held(r, c) : std::copysign(kL1, w));
    return z + g(r, c) - (stiffness(nAfter(r, c)) - stiffness(n(r, c))) * w;
  };
  const auto heldAfter = [&](int r, int c) { return std::clamp<double>(-zAfter(r, c), -kL1, kL1); };
  t.expect(n, nAfter);
  t.expect(held, heldAfter);
  t.expect(
      x, [&](int r, int c) { return -(zAfter(r, c) + heldAfter(r, c)) / stiffness(nAfter(r, c)); });
}

void checkRowwiseAdagrad(Trial& t) {
  const SparseRows entries(t, t.rows, kTableRows);
  std::vector<int> reversed(t.rows);
  for (int r = 0; r < t.rows; ++r) reversed[r] = t.rows - 1 - r;
  const Array &x = t.table(t.rows, t.columns), &sums = t.table(t.rows, 1, 0, 2);
  const Array& source = t.table(kTableRows, t.columns);
  const View domain = t.input(t.columns), ids = t.ints(reversed), clock = clockOf(t);
  t.launch(kernels::rowwiseAdagradStep, domain, update(x), {}, update(sums), {}, {}, update(source),
           t.ints(entries.starts), t.ints(entries.ids), entries.weights, ids, {}, {}, clock, 1, 1,
           0, 0, 0, 0, 0, kEpsilon);
  t.launch(kernels::rowwiseShrink, domain, update(x), sums, ids, {}, clock, 1, 0, kL2, kEpsilon);
  const auto g = [&](int r, int c) {
    return entries.sum(reversed[r],
                       [&](int k) { return entries.weights(k) * source(entries.ids[k], c); });
  };
  std::vector<double> after(t.rows);
  for (int r = 0; r < t.rows; ++r) {
    after[r] =
        sums(r) + sumOver(0, t.columns, [&](int c) { return g(r, c) * g(r, c); }) / t.columns;
  }
  t.expect(sums, [&](int r, int) { return after[r]; });
  t.expect(x, [&](int r, int c) {
    const double s = kRate / std::sqrt(after[r] + kEpsilon);
    return (x(r, c) - s * g(r, c)) / (1 + s * kL2);
  });
}

}  // namespace

void addRecommenderChecks(Checks& checks) {
  addCheck(checks, "productPlus", checkProductPlus);
  addCheck(checks, "sumEntriesByField", checkEntriesByField);
  addCheck(checks, "entryPairs", checkEntryPairs);
  addCheck(checks, "fieldPairs", checkFieldPairs);
  addCheck(checks, "fieldDotsOfFewFields", [](Trial& t) { checkFieldDots(t, 3, t.columns); });
  addCheck(checks, "fieldDotsOfManyFields",
           [](Trial& t) { checkFieldDots(t, 2 + t.columns % 46, 3); });
  addCheck(checks, "dotWithOwnSpan", checkDotWithOwnSpan);
  addCheck(checks, "logisticCost", checkLogisticCost);
  addCheck(checks, "inBatchOffsets", checkInBatchOffsets);
  addCheck(checks, "candidateSoftmaxInBatch", [](Trial& t) { checkCandidateSoftmax(t, true); });
  addCheck(checks, "candidateSoftmaxSampled", [](Trial& t) { checkCandidateSoftmax(t, false); });
  addCheck(checks, "ftrlStep", checkFtrl);
  addCheck(checks, "rowwiseAdagradStep", checkRowwiseAdagrad);
}

}  // namespace math::checks
