#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/checks/sequence/sequences.h"

namespace math::checks {
namespace {

// `share` is what a step gives to its sequence.
void checkPooling(Trial& t, decltype(kernels::spanSumForward) forward,
                  decltype(kernels::spanSumBackward) backward, int setting,
                  const std::function<double(int step, int length)>& share) {
  const Sequences in(t);
  const Array &x = t.table(in.steps(), t.columns), &dx = t.table(in.steps(), t.columns);
  const Array &y = t.output(t.columns), &dy = t.input(t.columns);
  const Array& spanOf = roomForInts(t, in.steps());
  t.launch(kernels::findSpans, spanOf, assign(spanOf), in.table, in.count);
  t.map(forward, t.to(y), x, in.table, setting);
  t.map(backward, t.to(dx), dy, in.table, spanOf, setting);
  const auto shareOf = [&](int r) {
    return share(r - in.starts[in.owners[r]], in.length(in.owners[r]));
  };
  expectInts(t, spanOf, in.owners);
  t.expectPut(y, [&](int s, int c) {
    return sumOver(in.starts[s], in.starts[s + 1], [&](int r) { return shareOf(r) * x(r, c); });
  });
  t.expectPut(dx, [&](int r, int c) { return shareOf(r) * dy(in.owners[r], c); });
}

void checkSpanSoftmax(Trial& t) {
  const Sequences in(t);
  const Array &y = t.table(in.steps(), 1, 100, 104), &dy = t.table(in.steps(), 1);
  const Array& domain = t.output(t.columns);
  t.launch(kernels::spanSoftmaxForward, domain, update(y), in.table);
  t.launch(kernels::spanSoftmaxBackward, domain, update(dy), y, in.table);
  const auto sumBeside = [&](int r, const std::function<double(int)>& term) {
    return sumOver(in.starts[in.owners[r]], in.starts[in.owners[r] + 1], term);
  };
  const auto p = [&](int r) {
    return 1 / sumBeside(r, [&](int k) { return std::exp(y(k) - y(r)); });
  };
  t.expect(y, [&](int r, int) { return p(r); });
  t.expect(dy, [&](int r, int) {
    return p(r) * (dy(r) - sumBeside(r, [&](int k) { return p(k) * dy(k); }));
  });
}

void checkBestSteps(Trial& t) {
  const Sequences in(t);
  const Array& scores = t.fixed(in.steps(), 1, [&](int, int) { return t.draw(-4, 4); });
  const Array &y = t.output(t.columns), &rows = t.output(t.columns);
  t.launch(kernels::bestSteps, y.view.columnRange(0, 1), assign(y), scores, in.table, t.columns);
  t.map(kernels::rowsOfSteps, t.to(rows), y, in.table);
  const auto best = [&](int s, int place) {
    if (place >= in.length(s)) return -1;
    std::vector<int> steps(in.length(s));
    std::iota(steps.begin(), steps.end(), 0);
    std::ranges::stable_sort(steps, {}, [&](int step) { return -scores(in.starts[s] + step); });
    return steps[place];
  };
  t.expectAssigned(y, best);
  t.expectPut(rows,
              [&](int s, int c) { return in.length(s) > 0 ? in.starts[s] + best(s, c) : -1; });
}

void checkMarks(Trial& t) {
  const Array &a = t.ids(0, 3), &b = t.ids(0, 3), &marks = t.ids(5, 6), &differs = t.output(1);
  t.launch(kernels::markId, a, assign(marks), a, 2);
  t.map(kernels::markDifferentIds, t.to(differs), a, b);
  t.expectAssigned(marks, [&](int r, int) { return a(r) == 2; });
  t.expectPut(differs, [&](int r, int) { return a(r) != b(r); });
}

void checkStepConvolution(Trial& t, int direction) {
  constexpr int kLength = 3;
  const Sequences in(t);
  const int width = t.columns;
  const Array &x = t.table(in.steps(), width), &y = t.table(in.steps(), width);
  const Array &weights = t.table(kLength, width), &products = t.output(kLength * width);
  t.map(kernels::convolveSteps, t.to(y), x, weights, in.table, t.ints(in.owners), kLength,
        direction);
  t.launch(kernels::correlateSteps, products.view.columnRange(0, width), t.to(products), x, x,
           in.table, kLength);
  const auto near = [&](int r, int distance, int c) {
    const int other = r + distance;
    return other >= 0 && other < in.steps() && in.owners[other] == in.owners[r] ? x(other, c) : 0;
  };
  t.expectPut(y, [&](int r, int c) {
    return sumOver(0, kLength, [&](int j) { return weights(j, c) * near(r, direction * j, c); });
  });
  t.expectPut(products, [&](int s, int c) {
    return sumOver(in.starts[s], in.starts[s + 1],
                   [&](int r) { return x(r, c % width) * near(r, c / width, c % width); });
  });
}

void checkPaddingGradient(Trial& t) {
  constexpr int kBefore = 2;
  constexpr int kLength = 5;
  const Sequences in(t);
  const int width = t.columns;
  const Array &dy = t.table(in.steps(), kLength * width), &y = t.output((kLength - 1) * width);
  t.launch(kernels::windowPaddingGradient, y.view.columnRange(0, width), t.to(y), dy, in.table,
           -kBefore, kLength, kBefore, kLength - 1);
  t.expectPut(y, [&](int s, int c) {
    return sumOver(0, in.length(s) * kLength, [&](int k) {
      const int place = k / kLength + k % kLength - kBefore;
      const int row = place < 0              ? kBefore + place
                      : place < in.length(s) ? -1
                                             : kBefore + place - in.length(s);
      return row == c / width ? dy(in.starts[s] + k / kLength, k % kLength * width + c % width) : 0;
    });
  });
}

void checkCarriedRows(Trial& t) {
  constexpr int kFresh = 4;
  const Array &carried = t.input(t.columns), &padding = t.input(t.columns);
  const Array& hasStarted = t.batch(1, [](int r, int) { return r % 2; });
  const Array &front = t.output(t.columns), &isPadding = t.output(1), &next = t.output(t.columns);
  const Array& x = t.table(kFresh, t.columns);
  t.map(kernels::carriedOrPadding, assign(front), t.to(isPadding), carried, hasStarted, padding);
  t.map(kernels::latestRows, t.to(next), front, x, t.ints({kFresh}));
  t.expectPut(isPadding, [](int r, int) { return 1 - r % 2; });
  t.expectPut(next, [&](int r, int c) {
    const int source = r + kFresh;
    return source >= t.rows ? x(source - t.rows, c)
                            : (source % 2 == 1 ? carried : padding)(source, c);
  });
}

}  // namespace

void addSequenceChecks(Checks& checks) {
  for (const int power : {0, 1, 2}) {
    addCheck(checks, "spanSum" + std::to_string(power), [power](Trial& t) {
      checkPooling(t, kernels::spanSumForward, kernels::spanSumBackward, power,
                   [&](int, int length) { return std::pow(length, -power / 2.0); });
    });
  }
  for (const int first : {0, 1}) {
    addCheck(checks, first == 1 ? "spanFirst" : "spanLast", [first](Trial& t) {
      checkPooling(t, kernels::spanEndForward, kernels::spanEndBackward, first,
                   [&](int step, int length) { return step == (first == 1 ? 0 : length - 1); });
    });
  }
  addCheck(checks, "spanSoftmax", checkSpanSoftmax);
  addCheck(checks, "bestSteps", checkBestSteps);
  addCheck(checks, "markIds", checkMarks);
  addCheck(checks, "convolveStepsAhead", [](Trial& t) { checkStepConvolution(t, 1); });
  addCheck(checks, "convolveStepsBehind", [](Trial& t) { checkStepConvolution(t, -1); });
  addCheck(checks, "windowPaddingGradient", checkPaddingGradient);
  addCheck(checks, "carriedRows", checkCarriedRows);
  addStructureChecks(checks);
  addChainChecks(checks);
}

}  // namespace math::checks
