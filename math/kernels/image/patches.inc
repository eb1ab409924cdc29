// A patch is what a window covers at one position: a row of [channels][window down][window across].

// Row image * positions + position of `patches` is that patch of that row of x.
KERNEL unfoldPatches(Work whole, Out patches, InAny x, WINDOW_NUMBERS, int dilations) {
  DILATED_WINDOW_AXES(dilations);
  const PixelPlace position = pixelPlaceOf(whole.row, positionsDown, positionsAcross);
  const int taps = down.window * across.window;
  const Work period = firstPeriodOf(whole, taps);
  EACH_LINE(tap, period, down.window, across.window) {
    const Work w = shareOfLine(period, tap, across.window);
    const int r = pixelUnderTap(down, position.y, tap.y);
    const int left = pixelUnderTap(across, position.x, tap.x);
    const int length = isOnAxis(r, height) ? width : 0;
    const Offset firstLine =
        (Offset)position.channel * x.stride + ((Offset)tap.channel * height + r) * width;
    EACH_REPEAT(first, line, whole, w.first, taps, firstLine, height * width) {
      const int count = lesserIndex(w.end - w.first, whole.end - (int)first);
      for (int v = 0; v < count; v += w.step) {
        const int s = left + v * across.dilation;
        putPixel(patches, w.row, (int)first + v, isOnAxis(s, length) ? x.data[line + s] : 0.0f);
      }
    }
  }
}

// Each tap (u, v) that lies on the place p, and its position (i, j).
#define EACH_TAP_ON(p)                                \
  for (int u = 0, i = 0, j = 0; u < down.window; ++u) \
    if ((i = positionOfTap(down, (p).y, u)) >= 0)     \
      for (int v = 0; v < across.window; ++v)         \
        if ((j = positionOfTap(across, (p).x, v)) >= 0)

// Adds one channel of an image's patches, which start at `patches`, to its plane.
FORMULA void scatterPatches(Floats plane, Floats patches, WindowAxis down, WindowAxis across) {
  for (int i = down.positions - 1; i >= 0; --i) {  // so that a pixel's taps come in order
    for (int u = 0; u < down.window; ++u) {
      const int r = pixelUnderTap(down, i, u);
      if (!isOnAxis(r, down.size)) continue;
      const Floats line = fromColumn(plane, r * across.size);
      for (int v = 0; v < across.window; ++v) {
        Offset copy = (Offset)i * across.positions * patches.stride + (u * across.window + v);
        int s = pixelUnderTap(across, 0, v);
        for (int j = 0; j < across.positions; ++j, s += across.stride, copy += patches.stride) {
          if (isOnAxis(s, across.size)) line.data[s] += patches.data[copy];
        }
      }
    }
  }
}

// The transpose of unfoldPatches: each pixel is the sum of its copies. A lane that has a whole
// plane to itself need not search for them.
KERNEL foldPatches(Work whole, Out x, InAny patches, WINDOW_NUMBERS, int dilations) {
  DILATED_WINDOW_AXES(dilations);
  const int pixels = height * width;
  Floats own = patches;
  own.data += (Offset)whole.row * positionsDown * positionsAcross * patches.stride;
  EACH_PLANE(whole, pixels) {
    if (w.step == 1 && w.end - w.first == pixels) {
      if (x.adds == 0) putZeroShare(w, x);
      scatterPatches(fromColumn(ownRowOf(w, x), w.first),
                     fromColumn(own, w.first / pixels * down.window * across.window), down, across);
      continue;
    }
    EACH_PIXEL(p, height, width) {
      float sum = 0.0f;
      EACH_TAP_ON(p) {
        sum += at(own, i * positionsAcross + j, (p.channel * down.window + u) * across.window + v);
      }
      putPixel(x, w.row, p.column, sum);
    }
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
