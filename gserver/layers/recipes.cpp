#include "gserver/layers/recipes.h"

#include "math/kernels/core/kernels.h"

namespace gserver {

void transpose(Step& step, const Target& y, const View& x) {
  constexpr int kTile = 16;
  // An odd number of cache lines in a row keeps the tiles out of each other's cache sets.
  const View tiles =
      step.scratchLike({.rows = (x.columns + kTile - 1) / kTile, .columns = (x.rows | 1) * kTile});
  step.launch(kernels::packTiles, x, assign(tiles), x, kTile);
  step.map(kernels::transposeTiles, y, tiles, x.liveCount(), static_cast<int>(x.rows), kTile);
}

void sumRepeats(Step& step, const Target& y, const View& x) {
  constexpr int kLeastForLanes = 16;
  const auto count = static_cast<int>(y.view.columns);
  const auto repeats = static_cast<int>(x.columns / count);
  if (repeats < kLeastForLanes) return step.map(kernels::sumRepeats, y, x, repeats);
  step.launch(kernels::dotBlocks, x.columnRange(0, repeats), y, {}, x, count, repeats);
}

View widened(Step& step, const View& row, int64_t width) {
  if (row.columns == width) return row;
  const View wide = scratchRow(step, width);
  step.map(kernels::repeatElements, assign(wide), row, static_cast<int>(width / row.columns));
  return wide;
}

void sumBlocksOverRows(Step& step, const Target& total, const View& x) {
  if (total.view.columns == x.columns) return step.sumRows(total, x);
  const View sums = scratchRow(step, x.columns);
  step.sumRows(assign(sums), x);
  sumRepeats(step, total, sums);
}

void sumProductsOverRows(Step& step, const Target& total, const View& a, const View& b,
                         bool ofNegatives) {
  constexpr int kRunLength = 16;
  const View runs =
      step.scratchLike({.rows = (a.rows + kRunLength - 1) / kRunLength, .columns = a.columns});
  step.map(kernels::sumProductRuns, assign(runs), a, b, a.liveCount(), static_cast<int>(a.rows),
           kRunLength, ofNegatives ? 0 : INFINITY);
  sumBlocksOverRows(step, total, runs);
}

}  // namespace gserver
