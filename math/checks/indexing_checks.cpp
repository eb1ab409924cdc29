#include <algorithm>

#include "math/checks/trial.h"

namespace math::checks {
namespace {

int spanOf(const std::vector<int>& starts, int row) {
  return static_cast<int>(std::ranges::upper_bound(starts, row) - starts.begin()) - 1;
}

// Spans over the batch's rows, some of them empty.
struct BatchSpans {
  explicit BatchSpans(Trial& t) {
    while (starts.back() < t.rows) starts.push_back(std::min(t.rows, starts.back() + t.draw(0, 6)));
    for (int row = 0; row < t.rows; ++row) owners.push_back(spanOf(starts, row));
  }
  int count() const { return static_cast<int>(starts.size()) - 1; }
  int begin(int row) const { return starts[owners[row]]; }
  int end(int row) const { return starts[owners[row] + 1]; }

  std::vector<int> starts = {0};
  std::vector<int> owners;
};

void checkGather(Trial& t) {
  const Array &table = t.table(9, t.columns), &ids = t.ids(-1, 9);
  const Array &factors = t.input(1), &y = t.output(t.columns);
  t.map(kernels::gatherRows, t.to(y), table, ids, factors);
  t.expectPut(y,
              [&](int r, int c) { return ids.id(r) < 0 ? 0 : factors(r) * table(ids.id(r), c); });
}

// Span r of the source goes to row 2r + 1 of the table.
void checkGroupedScatter(Trial& t) {
  const std::vector<int> starts = t.spanStarts(t.rows);
  std::vector<int> rowIds(t.rows);
  for (int r = 0; r < t.rows; ++r) rowIds[r] = 2 * r + 1;
  const Array &source = t.table(starts.back(), t.columns), &table = t.table(2 * t.rows, t.columns);
  t.launch(kernels::scatterSums, t.input(t.columns), addTo(table), source, t.ints(starts), {}, {},
           t.ints(rowIds));
  t.expect(table, [&](int r, int c) {
    if (r % 2 == 0) return table(r, c);
    return table(r, c) +
           sumOver(starts[r / 2], starts[r / 2 + 1], [&](int k) { return source(k, c); });
  });
}

void checkSpread(Trial& t) {
  const std::vector<int> starts = t.spanStarts(t.rows);
  std::vector<int> indices(starts.back());
  std::ranges::generate(indices, [&] { return t.draw(0, t.columns); });
  const Array &weights = t.table(starts.back(), 1), &y = t.output(t.columns);
  t.launch(kernels::spreadEntries, y.view.columnRange(0, 1), addTo(y), t.ints(starts),
           t.ints(indices), weights);
  t.expect(y, [&](int r, int c) {
    return y(r, c) + sumOver(starts[r], starts[r + 1],
                             [&](int k) { return indices[k] == c ? weights(k) : 0; });
  });
}

void checkMaxOfSpans(Trial& t) {
  const BatchSpans spans(t);
  const Array& x = t.batch(t.columns, [&](int, int) { return t.draw(-4, 0); });
  const Array &y = t.table(spans.count(), t.columns), &winners = t.table(spans.count(), t.columns);
  const Array &dy = t.table(spans.count(), t.columns), &dx = t.output(t.columns);
  const Array& starts = t.ints(spans.starts);
  t.map(kernels::maxOfSpans, t.to(y), assign(winners), x, starts);
  t.map(kernels::maxOfSpansBackward, t.to(dx), dy, winners, starts, t.ints(spans.owners));
  const auto winner = [&](int span, int c) {
    int best = spans.starts[span];
    for (int r = best; r < spans.starts[span + 1]; ++r) best = x(r, c) > x(best, c) ? r : best;
    return best;
  };
  t.expectPut(y, [&](int span, int c) {
    return spans.starts[span] == spans.starts[span + 1] ? 0 : x(winner(span, c), c);
  });
  t.expectPut(dx, [&](int r, int c) {
    return winner(spans.owners[r], c) == r ? dy(spans.owners[r], c) : 0;
  });
}

void checkWindows(Trial& t, bool hasPadding) {
  constexpr int kOffset = -2;
  constexpr int kLength = 4;
  const BatchSpans spans(t);
  const int width = t.columns;
  const Array &x = t.input(width), &padding = t.table(kLength - 1, width);
  const Array &y = t.output(kLength * width), &dy = t.input(kLength * width), &dx = t.output(width);
  const Array &starts = t.ints(spans.starts), &owners = t.ints(spans.owners);
  t.launch(kernels::windowsForward, x, t.to(y), x, hasPadding ? padding.view : View{}, starts,
           owners, kOffset, kLength, -kOffset);
  t.map(kernels::windowsBackward, t.to(dx), dy, starts, owners, kOffset, kLength);
  t.expectPut(y, [&](int r, int c) {
    const int source = r + kOffset + c / width;
    if (source >= spans.begin(r) && source < spans.end(r)) return x(source, c % width);
    const int edge = source < spans.begin(r) ? spans.begin(r) : spans.end(r);
    return hasPadding ? padding(source - edge - kOffset, c % width) : 0;
  });
  t.expectPut(dx, [&](int r, int c) {
    return sumOver(spans.begin(r), spans.end(r), [&](int reader) {
      const int place = r - reader - kOffset;
      return place >= 0 && place < kLength ? dy(reader, place * width + c) : 0;
    });
  });
}

}  // namespace

void addIndexingChecks(Checks& checks) {
  addCheck(checks, "gatherRows", checkGather);
  addCheck(checks, "groupedScatter", checkGroupedScatter);
  addCheck(checks, "spreadEntries", checkSpread);
  addCheck(checks, "idsToValues", [](Trial& t) {
    const Array &ids = t.ids(0, 1000), &y = t.output(1);
    t.map(kernels::idsToValues, t.to(y), ids);
    t.expectPut(y, [&](int r, int) { return ids(r); });
  });
  addCheck(checks, "maxOfSpans", checkMaxOfSpans);
  addCheck(checks, "windowsOfZeros", [](Trial& t) { checkWindows(t, false); });
  addCheck(checks, "windowsWithPadding", [](Trial& t) { checkWindows(t, true); });
}

}  // namespace math::checks
