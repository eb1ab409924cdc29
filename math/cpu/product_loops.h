#pragma once

#include <cstdint>

// The vector loops of dense products, for this CPU's widest vectors.
namespace math {

// A panel is a piece of the right factor that stays in the nearest cache while all rows pass it.
inline constexpr int kPanelDepth = 64;  // the bits of a mask
inline constexpr int kMostPanelWidth = 96;
inline constexpr int kTileRows = 6;

// Row-major floats. A loop may read one vector past the end of a row; see HostBuffer.
struct HostRows {
  float* data = nullptr;
  int64_t stride = 0;

  HostRows from(int64_t row, int64_t column) const {
    return {data + row * stride + column, stride};
  }
};

// to = from + a * b, in whole vectors. Each element's terms are added in order of depth.
struct PanelWork {
  HostRows to;
  HostRows from;
  HostRows a;
  HostRows b;
  int rows;
  int vectors;
  int depth;
  const uint64_t* nonZeros;  // for each row of `a`; if present, only these terms are computed
  // Memory that the next panel will need, to be fetched meanwhile.
  HostRows ahead;
  int aheadRows;
  int aheadColumns;
};

struct ProductLoops {
  int lanes;
  int mostVectors;  // in a panel's row
  void (*multiply)(const PanelWork& product);
  // Each row's mask has a bit for each of its `columns` that is not zero.
  void (*markNonZeros)(uint64_t* masks, HostRows from, int rows, int columns);
  // The first of each assigns, and the second adds. The sizes are those of `from`.
  using Move = void (*)(HostRows to, HostRows from, int rows, int columns);
  Move copy[2];
  Move transpose[2];
};

const ProductLoops& productLoops();

}  // namespace math
