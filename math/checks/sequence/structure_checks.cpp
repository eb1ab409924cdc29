#include <algorithm>
#include <array>

#include "math/checks/sequence/sequences.h"

namespace math::checks {
namespace {

// y[r] = x[sources[r]], and dx is the transpose of that.
void expectMoved(Trial& t, const std::vector<int>& sources, const Array& x, const Array& y,
                 const Array& dy, const Array& dx) {
  std::vector<std::vector<int>> readers(x.liveRows);
  for (int r = 0; r < std::ssize(sources); ++r) readers[sources[r]].push_back(r);
  t.expectPut(y, [&](int r, int c) { return x(sources[r], c); });
  t.expectPut(dx, [&](int r, int c) {
    return sumOver(0, static_cast<int>(readers[r].size()),
                   [&](int k) { return dy(readers[r][k], c); });
  });
}

void checkWindowCuts(Trial& t) {
  constexpr int kStride = 3;
  const Sequences in(t);
  std::vector<int> windows, firstWindows = {0};
  for (int s = 0; s < t.rows; ++s) {
    for (int step = 0; step < in.length(s); ++step) {
      const int counted = t.adds ? in.length(s) - step : step;
      if (step == 0 || counted % kStride == 0) windows.push_back(in.starts[s] + step);
    }
    firstWindows.push_back(static_cast<int>(windows.size()));
  }
  windows.push_back(in.steps());
  const Array &starts = roomForInts(t, in.steps() + 1), &firsts = roomForInts(t, t.rows + 1);
  const Array &count = roomForInts(t, 1), &foundAgain = roomForInts(t, t.rows + 1);
  t.launch(kernels::cutWindows, kOneItem, update(starts), update(firsts), update(count), in.table,
           in.count, kStride, t.adds ? 1 : 0);
  t.launch(kernels::lookUpStarts, kOneItem, update(foundAgain), starts, firsts, in.count);
  expectInts(t, starts, windows);
  expectInts(t, firsts, firstWindows);
  expectInts(t, count, {firstWindows.back()});
  expectInts(t, foundAgain, in.starts);
}

void checkJoin(Trial& t) {
  const std::array<Sequences, 2> parts = {Sequences(t), Sequences(t)};
  const auto& [a, b] = parts;
  std::vector<int> sources, starts = {0};  // b's rows follow a's
  for (int s = 0; s < t.rows; ++s) {
    for (int r = a.starts[s]; r < a.starts[s + 1]; ++r) sources.push_back(r);
    for (int r = b.starts[s]; r < b.starts[s + 1]; ++r) sources.push_back(a.steps() + r);
    starts.push_back(static_cast<int>(sources.size()));
  }
  const Sequences out(t, starts);
  const Array &x = t.table(out.steps(), t.columns), &dx = t.table(out.steps(), t.columns);
  const Array &y = t.table(out.steps(), t.columns), &dy = t.table(out.steps(), t.columns);
  const Array &sums = roomForInts(t, t.rows + 1), &count = roomForInts(t, 1);
  const auto part = [&](const Array& whole, int side) {
    return whole.view.rowRange(side == 0 ? 0 : parts[0].steps(), parts[side].steps());
  };
  t.launch(kernels::addStarts, kOneItem, update(sums), update(count), a.table, b.table, a.count);
  t.map(kernels::joinedSpansForward, t.to(y), part(x, 0), part(x, 1), t.ints(out.owners), a.table,
        b.table);
  for (const int side : {0, 1}) {
    t.map(kernels::joinedSpansBackward, t.adds ? addTo(part(dx, side)) : assign(part(dx, side)), dy,
          t.ints(parts[side].owners), parts[1 - side].table, side);
  }
  expectInts(t, sums, starts);
  expectInts(t, count, {out.steps()});
  expectMoved(t, sources, x, y, dy, dx);
}

void checkReshape(Trial& t) {
  const Sequences in(t);
  const Array &starts = roomForInts(t, t.rows + 1), &count = roomForInts(t, 1);
  const Array &fault = t.table(1, 4), &x = t.table(in.steps(), 3 * t.columns);
  const Array& y = t.table(in.steps() * 3 / 2, 2 * t.columns);
  t.launch(kernels::rescaleStarts, kOneItem, update(starts), update(count), update(fault), in.table,
           in.count, 3, 2);
  t.launch(kernels::regroupParts, y.view.columnRange(0, t.columns), t.to(y), x,
           t.ints({in.steps()}), 2, 3);
  int odd = 0;
  while (odd < t.rows && in.length(odd) % 2 == 0) ++odd;
  t.expect(starts, [&](int s, int) { return in.starts[s] * 3 / 2; });
  expectInts(t, count, {y.liveRows});
  t.expect(fault, [&](int, int c) -> double {
    if (odd == t.rows) return c == 0 ? 0 : fault(0, c);
    return std::array{odd + 1, 3, 2, in.length(odd)}[c];
  });
  t.expectPut(y, [&](int r, int c) {
    const int element = r * 2 * t.columns + c;
    return x(element / (3 * t.columns), element % (3 * t.columns));
  });
}

// With one piece to a span they are given as stretches, and else as lists.
void checkPieces(Trial& t, int most) {
  const Sequences in(t);
  std::vector<int> firsts(t.rows * most, -1), sizes(t.rows * most), sources;
  std::vector<int> firstPieces = {0}, pieceStarts = {0};
  for (int s = 0; s < t.rows; ++s) {
    const int pieces = most == 1 ? 1 : in.length(s) == 0 ? 0 : t.draw(0, most + 1);
    for (int k = s * most; k < s * most + pieces; ++k) {
      firsts[k] = t.draw(0, std::max(1, in.length(s)));
      sizes[k] = t.draw(most == 1 ? 0 : 1, in.length(s) - firsts[k] + 1);
      for (int step = 0; step < sizes[k]; ++step)
        sources.push_back(in.starts[s] + firsts[k] + step);
      pieceStarts.push_back(static_cast<int>(sources.size()));
    }
    firstPieces.push_back(firstPieces.back() + pieces);
  }
  const Sequences out(t, pieceStarts);
  const Array &starts = roomForInts(t, out.spans() + 1), &from = roomForInts(t, out.spans());
  const Array &rows = roomForInts(t, 1), &fault = t.table(1, 4);
  const Array &counted = roomForInts(t, t.rows + 1), &pieces = roomForInts(t, 1);
  if (most == 1) {
    t.launch(kernels::placeStretches, kOneItem, update(starts), update(from), update(rows),
             update(fault), t.ints(firsts), t.ints(sizes), in.table, in.count);
  } else {
    const Array& a = t.fixed(t.rows, most, [&](int s, int k) { return firsts[s * most + k]; });
    const Array& b =
        t.fixed(t.rows, most, [&](int s, int k) { return a(s, k) + sizes[s * most + k] - 1; });
    t.launch(kernels::countPieces, kOneItem, update(counted), update(pieces), a, b, in.count, most);
    t.launch(kernels::placePieces, kOneItem, update(starts), update(from), update(rows),
             update(fault), a, b, counted, in.table, {}, in.count);
  }
  const Array &x = t.table(in.steps(), t.columns), &dx = t.table(in.steps(), t.columns);
  const Array &y = t.table(out.steps(), t.columns), &dy = t.table(out.steps(), t.columns);
  t.map(kernels::piecesForward, t.to(y), x, t.ints(out.owners), starts, from);
  t.map(kernels::piecesBackward, t.to(dx), dy, t.ints(in.owners), most == 1 ? View{} : counted.view,
        starts, from);
  if (most > 1) expectInts(t, pieces, {out.spans()});
  expectInts(t, starts, pieceStarts);
  expectInts(t, rows, {out.steps()});
  t.expect(fault, [&](int, int c) { return c == 0 ? 0 : fault(0, c); });
  expectMoved(t, sources, x, y, dy, dx);
}

}  // namespace

void addStructureChecks(Checks& checks) {
  addCheck(checks, "cutWindows", checkWindowCuts);
  addCheck(checks, "joinedSpans", checkJoin);
  addCheck(checks, "regroupParts", checkReshape);
  addCheck(checks, "stretches", [](Trial& t) { checkPieces(t, 1); });
  addCheck(checks, "pieces", [](Trial& t) { checkPieces(t, 3); });
}

}  // namespace math::checks
