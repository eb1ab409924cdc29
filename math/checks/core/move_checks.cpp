#include "math/checks/core/checks.h"

namespace math::checks {
namespace {

void checkRepeats(Trial& t) {
  const int repeats = t.rows % 20 + 1, wide = t.columns * repeats;
  const Array &x = t.input(t.columns), &dy = t.input(wide);
  const Array &y = t.output(wide), &tiled = t.output(wide + 2), &dx = t.output(t.columns);
  t.map(kernels::repeatElements, t.to(y), x, repeats);
  t.map(kernels::tileRow, t.to(tiled), x, t.columns, 4);
  t.map(kernels::sumRepeats, t.to(dx), dy, repeats);
  t.expectPut(y, [&](int r, int c) { return x(r, c / repeats); });
  t.expectPut(tiled, [&](int r, int c) { return x(r, (c + 4) % t.columns); });
  t.expectPut(dx, [&](int r, int c) {
    return sumOver(0, repeats, [&](int k) { return dy(r, c * repeats + k); });
  });
}

void checkReshaping(Trial& t) {
  constexpr int kWidth = 37;
  const Array &x = t.table(t.rows * t.columns / kWidth + 1, kWidth), &y = t.output(t.columns);
  t.map(kernels::reshapeRows, t.to(y), x, kWidth);
  t.expectPut(y, [&](int r, int c) {
    return x((r * t.columns + c) / kWidth, (r * t.columns + c) % kWidth);
  });
}

void checkTurning(Trial& t) {
  const int height = 3, width = t.columns, plane = height * width;
  const Array &x = t.input(2 * plane), &y = t.output(2 * plane);
  t.map(kernels::turnPlanes, t.to(y), x, width, height, (height - 1) * width, 1, -width);
  t.expectPut(y, [&](int r, int c) {
    return x(r, c / plane * plane + (height - 1 - c % height) * width + c % plane / height);
  });
}

void checkTransposing(Trial& t) {
  const Array &x = t.output(t.columns), &y = t.table(t.columns, t.rows + 5);
  constexpr int kTile = 12;
  const auto capacity = static_cast<int>(x.view.rows);
  const Array& tiles = t.table(t.columns / kTile + 1, (capacity + 1) * kTile);
  t.launch(kernels::packTiles, x, assign(tiles), x, kTile);
  t.map(kernels::transposeTiles, t.to(y), tiles, x.view.liveCount(), capacity, kTile);
  t.expectPut(y, [&](int r, int c) { return c < t.rows ? x(c, r) : 0; });
}

void checkSpans(Trial& t) {
  std::vector<int> starts = {0}, rowOf;
  for (int r = 0; r < t.rows; ++r) {
    starts.push_back(starts.back() + t.draw(0, t.columns + 1));
    rowOf.resize(starts.back(), r);
  }
  const Array &column = t.table(starts.back(), 1), &x = t.input(t.columns);
  const Array &y = t.output(t.columns), &packed = t.table(starts.back(), 1);
  t.map(kernels::spanToRow, t.to(y), column, t.ints(starts));
  t.launch(kernels::rowToSpan, x, t.to(packed), x, t.ints(starts));
  t.expectPut(
      y, [&](int r, int c) { return starts[r] + c < starts[r + 1] ? column(starts[r] + c) : 0; });
  t.expectPut(packed, [&](int e, int) { return x(rowOf[e], e - starts[rowOf[e]]); });
}

void checkRowsById(Trial& t) {
  const Array &x = t.output(t.columns), &ids = t.ids(-1, 6), &y = t.table(6, t.columns);
  t.map(kernels::addRowsById, update(y), x, ids, x.view.liveCount(), static_cast<int>(x.view.rows));
  t.expect(y, [&](int id, int c) {
    return y(id, c) + sumOver(0, t.rows, [&](int r) { return ids.id(r) == id ? x(r, c) : 0; });
  });
}

}  // namespace

void addMoveChecks(Checks& checks) {
  addCheck(checks, "repeats", checkRepeats);
  addCheck(checks, "reshapeRows", checkReshaping);
  addCheck(checks, "turnPlanes", checkTurning);
  addCheck(checks, "transpose", checkTransposing);
  addCheck(checks, "spansAndRows", checkSpans);
  addCheck(checks, "addRowsById", checkRowsById);
}

}  // namespace math::checks
