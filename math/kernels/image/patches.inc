// A patch is what a window covers at one position: a row of [channels][window down][window across].

// Row image * positions + position of `patches` is that patch of that row of x.
KERNEL unfoldPatches(Work w, Out patches, InAny x, WINDOW_NUMBERS, int dilations) {
  DILATED_WINDOW_AXES(dilations);
  const PixelPlace position = pixelPlaceOf(w.row, positionsDown, positionsAcross);
  EACH_PIXEL(tap, down.window, across.window) {
    putPixel(patches, w.row, tap.column,
             pixelOrZero(x, position.channel, tap.channel, pixelUnderTap(down, position.y, tap.y),
                         pixelUnderTap(across, position.x, tap.x), height, width));
  }
}

// Each tap (u, v) that lies on the place p, and its position (i, j).
#define EACH_TAP_ON(p)                                \
  for (int u = 0, i = 0, j = 0; u < down.window; ++u) \
    if ((i = positionOfTap(down, (p).y, u)) >= 0)     \
      for (int v = 0; v < across.window; ++v)         \
        if ((j = positionOfTap(across, (p).x, v)) >= 0)

// The transpose of unfoldPatches: each pixel is the sum of its copies.
KERNEL foldPatches(Work w, Out x, InAny patches, WINDOW_NUMBERS, int dilations) {
  DILATED_WINDOW_AXES(dilations);
  EACH_PIXEL(p, height, width) {
    float sum = 0.0f;
    EACH_TAP_ON(p) {
      sum += at(patches, (w.row * positionsDown + i) * positionsAcross + j,
                (p.channel * down.window + u) * across.window + v);
    }
    putPixel(x, w.row, p.column, sum);
  }
}

// The three passes of a convolution in which each row has its own weights. See math/convolution.h.
KERNEL ownFiltersForward(Work w, Out y, In x, In weights, WINDOW_NUMBERS, int channels) {
  WINDOW_AXES;
  EACH_PIXEL(p, positionsDown, positionsAcross) {
    int weight = p.channel * channels * down.window * across.window;
    float sum = 0.0f;
    for (int e = 0; e < channels; ++e) {
      for (int u = 0; u < down.window; ++u) {
        for (int v = 0; v < across.window; ++v) {
          sum += at(weights, w.row, weight++) *
                 pixelOrZero(x, w.row, e, pixelUnderTap(down, p.y, u),
                             pixelUnderTap(across, p.x, v), height, width);
        }
      }
    }
    putPixel(y, w.row, p.column, sum);
  }
}

KERNEL ownFiltersImageGradient(Work w, Out dx, In dy, In weights, WINDOW_NUMBERS, int filters) {
  WINDOW_AXES;
  const int channels = w.columns / (height * width);
  EACH_PIXEL(p, height, width) {
    float sum = 0.0f;
    EACH_TAP_ON(p) {
      for (int f = 0; f < filters; ++f) {
        sum +=
            at(dy, w.row, (f * positionsDown + i) * positionsAcross + j) *
            at(weights, w.row, ((f * channels + p.channel) * down.window + u) * across.window + v);
      }
    }
    putPixel(dx, w.row, p.column, sum);
  }
}

KERNEL ownFiltersWeightGradient(Work w, Out dWeights, In x, In dy, WINDOW_NUMBERS, int channels) {
  WINDOW_AXES;
  EACH_PIXEL(tap, down.window, across.window) {
    const int channel = tap.channel % channels;
    int output = tap.channel / channels * positionsDown * positionsAcross;
    float sum = 0.0f;
    for (int i = 0; i < positionsDown; ++i) {
      for (int j = 0; j < positionsAcross; ++j) {
        sum +=
            at(dy, w.row, output++) * pixelOrZero(x, w.row, channel, pixelUnderTap(down, i, tap.y),
                                                  pixelUnderTap(across, j, tap.x), height, width);
      }
    }
    putPixel(dWeights, w.row, tap.column, sum);
  }
}
