#pragma once

#include <cstdint>

#include "math/view.h"

namespace math {

// How a window moves along one axis of an image. At position i, its tap u lies on pixel
// i * stride - padding + u * dilation, which may be outside the image.
struct Slide {
  int size = 1;  // of the image
  int window = 1;
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  int positions = 1;
};

// An image is a row of [channels][down.size][across.size], and its output a row of
// [filters][down.positions][across.positions]. The weights are a single row of
// [filters][channels / groups][down.window][across.window].
struct ConvolutionShape {
  int channels = 1;
  int filters = 1;
  int groups = 1;
  Slide down;
  Slide across;

  int64_t pixels() const { return int64_t{down.size} * across.size; }
  int64_t positions() const { return int64_t{down.positions} * across.positions; }
  int64_t taps() const { return int64_t{down.window} * across.window; }
  int groupChannels() const { return channels / groups; }
  int groupFilters() const { return filters / groups; }
};

// With (r, s) the pixel under tap (u, v) at position (i, j), and c counted within f's group:
//   output[f][i][j] = the sum over c, u and v of weights[f][c][u][v] * image[c][r][s]
// Like a dense product, it covers padding rows on a GPU.
struct Convolution {
  enum class Pass : uint8_t {
    kOutput,          // c: outputs; a: images; b: weights
    kImageGradient,   // c: images; a: outputs; b: weights
    kWeightGradient,  // c: weights; a: images; b: outputs
  };

  Pass pass;
  ConvolutionShape shape;
  View c;
  bool adds;  // to c, instead of assigning it
  View a;
  View b;
};

}  // namespace math
