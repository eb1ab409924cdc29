#pragma once

#include <cstdint>
#include <span>

// The vector loops of convolution. Their vectors run across channels, which are taken in *panels*
// of one or two vectors: a panel holds [pixels][its channels].
namespace math {

using Offsets = std::span<const int32_t>;

// For each row m, over the lanes of one panel:
//   c[cRows[m]] = the sum over k of a[aRows[m] + aDepth[k]] * b[k * bStride]
// The offsets let it read an image's patches where they are.
struct PanelProduct {
  float* c;
  const int32_t* cRows;
  const float* a;
  Offsets aRows;
  Offsets aDepth;
  const float* b;
  int64_t bStride;
  bool adds = false;
};

// One of Winograd's transforms of a square tile of a wide panel. The tile's pixel i is at
// pixels[places[i]], and its transform's point i at points[i * pointStride].
struct TileTransform {
  float* points;
  int64_t pointStride;
  float* pixels;
  const int32_t* places;
};
using TransformLoop = void (*)(const TileTransform&);

inline constexpr int kWinogradOutputSide = 4;

// outputs = fromPoints(toPoints(weights) * imageToPoints(image)), and in the same way
// weight gradients = fromPoints(toPoints(output gradients) * imageToPoints(image))
struct WinogradLoops {
  TransformLoop imageToPoints;
  TransformLoop weightsToPoints, weightsFromPoints;
  TransformLoop outputsToPoints, outputsFromPoints;
};

struct ConvolutionLoops {
  int lanes;
  void (*multiplyNarrow)(const PanelProduct&);
  void (*multiplyWide)(const PanelProduct&);
  // to[column * toStride + row] = from[row * fromStride + column]
  void (*transpose)(float* to, int64_t toStride, const float* from, int64_t fromStride, int rows,
                    int columns, bool adds);
  WinogradLoops window3, window5;
};

// For this CPU's widest vectors.
ConvolutionLoops convolutionLoops();

}  // namespace math
