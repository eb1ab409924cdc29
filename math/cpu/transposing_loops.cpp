// A shared kernel fills one row at a time, so it must gather its elements one by one. These loops
// hand whole blocks to copyMatrix, which turns them in registers.
#include "math/cpu/transposing_loops.h"

#include <algorithm>

#include "math/cpu/host_product.h"

namespace math {
namespace {

HostRows rowsOf(const BoundCall& call, int operand) {
  return {static_cast<float*>(call.operands[operand].data), call.operands[operand].stride};
}

// to = the transpose of `from`, which has these sizes; it adds if the call does.
void transpose(const BoundCall& call, HostRows to, HostRows from, int rows, int columns) {
  copyMatrix({to, /*isTransposed=*/true}, {from}, rows, columns, call.operands[0].adds != 0);
}

// The numbers of channelsLast and channelsFirst.
struct Pieces {
  explicit Pieces(const BoundCall& call)
      : channels(call.numbers[0].integer),
        pixels(call.numbers[1].integer),
        count(call.numbers[2].integer),
        length(pixels / count) {}

  // How many of the `left` pieces of an image form one matrix with a row for each pixel.
  int together(HostRows pieces, int left) const {
    return length == 1 || pieces.stride == int64_t{length} * channels ? left : 1;
  }
  HostRows byPixel(HostRows pieces, int64_t first) const {
    return {pieces.from(first, 0).data, length == 1 ? pieces.stride : channels};
  }
  HostRows byChannel(HostRows images, int64_t first) const {
    return {images.from(first / count, first % count * length).data, pixels};
  }

  int channels, pixels, count, length;
};

void channelsLast(const BoundCall& call, const KernelTile& tile) {
  const Pieces pieces(call);
  const HostRows y = rowsOf(call, 0), x = rowsOf(call, 1);
  for (int row = tile.firstRow, taken = 0; row < tile.endRow; row += taken) {
    taken = pieces.together(y, std::min(tile.endRow - row, pieces.count - row % pieces.count));
    transpose(call, pieces.byPixel(y, row), pieces.byChannel(x, row), pieces.channels,
              taken * pieces.length);
  }
}

void channelsFirst(const BoundCall& call, const KernelTile& tile) {
  const Pieces pieces(call);
  const HostRows x = rowsOf(call, 0), y = rowsOf(call, 1);
  const int taken = pieces.together(y, pieces.count);
  const int64_t end = int64_t{tile.endRow} * pieces.count;
  for (int64_t row = int64_t{tile.firstRow} * pieces.count; row < end; row += taken) {
    transpose(call, pieces.byChannel(x, row), pieces.byPixel(y, row), taken * pieces.length,
              pieces.channels);
  }
}

void transposeTiles(const BoundCall& call, const KernelTile& tile) {
  const HostRows y = rowsOf(call, 0), tiles = rowsOf(call, 1);
  const auto* liveRows = static_cast<const int32_t*>(call.operands[2].data);
  const int live =
      std::min(call.columns, liveRows != nullptr ? *liveRows : call.numbers[0].integer);
  const int width = call.numbers[1].integer;
  for (int row = tile.firstRow, taken = 0; row < tile.endRow; row += taken) {
    taken = std::min(tile.endRow - row, width - row % width);
    transpose(call, y.from(row, 0), {tiles.from(row / width, row % width).data, width}, live,
              taken);
  }
  for (int row = tile.firstRow; row < tile.endRow && call.operands[0].adds == 0; ++row) {
    std::fill_n(y.from(row, live).data, call.columns - live, 0.0F);
  }
}

}  // namespace

KernelLoop transposingLoop(const BoundCall& call) {
  if (call.kernel == kernelIdOf("channelsLast")) return onWholeRows<channelsLast>;
  if (call.kernel == kernelIdOf("channelsFirst")) return onWholeRows<channelsFirst>;
  if (call.kernel == kernelIdOf("transposeTiles")) return onWholeRows<transposeTiles>;
  return nullptr;
}

}  // namespace math
