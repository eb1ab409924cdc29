// Bilinear interpolation, one axis at a time. With `isGradient`, a kernel applies the transpose of
// the interpolation from y's size to x's.

// Interpolation maps corners to corners. Its places are whole numbers of 1 / stepsBetween.
FORMULA int stepsBetweenCorners(int outSize) { return greaterIndex(outSize - 1, 1); }

// How much a pixel of the input gives to a pixel of the output.
FORMULA float blendWeight(int pixel, int size, int outPixel, int outSize) {
  const Offset steps = stepsBetweenCorners(outSize);
  const float distance =
      fabs((float)((Offset)outPixel * (size - 1) - pixel * steps)) / (float)steps;
  return distance < 1.0f ? 1.0f - distance : 0.0f;
}

FORMULA float weightOfSource(int source, int from, int pixel, int to, int isGradient) {
  return isGradient != 0 ? blendWeight(pixel, to, source, from)
                         : blendWeight(source, from, pixel, to);
}

// The pixels of x that a pixel of y draws on: at least one, even if its weight is 0.
FORMULA PixelSpan sourcesOfBlend(int from, int pixel, int to, int isGradient) {
  Offset first = 0;
  Offset last = from - 1;
  if (isGradient == 0) {
    first = (Offset)pixel * (from - 1) / stepsBetweenCorners(to);
    last = first + 1;
  } else {
    const Offset steps = stepsBetweenCorners(from);
    if (pixel > 0) first = (pixel - 1) * steps / (to - 1) + 1;
    if (pixel < to - 1) last = ((pixel + 1) * steps - 1) / (to - 1);
  }
  const int start = lesserIndex((int)first, from - 1);
  const PixelSpan span = {start, greaterIndex(lesserIndex((int)last, from - 1) - start + 1, 1)};
  return span;
}

// Sources are taken two at a time. A last one by itself is paired with itself.
typedef struct {  // NOLINT(modernize-use-using): also OpenCL C
  float first;
  float second;
  int apart;
} BlendPair;

FORMULA BlendPair blendPairAt(int source, PixelSpan sources, int from, int pixel, int to,
                              int isGradient) {
  const int apart = source + 1 < sources.first + sources.count ? 1 : 0;
  const BlendPair pair = {
      weightOfSource(source, from, pixel, to, isGradient),
      apart != 0 ? weightOfSource(source + 1, from, pixel, to, isGradient) : 0.0f, apart};
  return pair;
}

KERNEL blendDown(Work whole, Out y, In x, int width, int from, int to, int isGradient) {
  EACH_LINE(p, whole, to, width) {
    const Work w = shareOfLine(whole, p, width);
    const PixelSpan lines = sourcesOfBlend(from, p.y, to, isGradient);
    Floats sum = y;
    for (int r = lines.first; r < lines.first + lines.count; r += 2, sum.adds = 1) {
      const BlendPair pair = blendPairAt(r, lines, from, p.y, to, isGradient);
      const Floats upper = fromColumn(x, (p.channel * from + r) * width - (p.column - p.x));
      const Floats lower = fromColumn(upper, pair.apart * width);
      EACH_COLUMN(c) {
        put(sum, w.row, c,
            pair.first * load(upper, w.row, c) + pair.second * load(lower, w.row, c));
      }
    }
  }
}

FORMULA void blendBandAcross(Work band, Floats y, Floats x, int from, int to, int isGradient) {
  const Work w = firstPeriodOf(band, to);
  EACH_PIXEL(p, 1, to) {
    const PixelSpan line = sourcesOfBlend(from, p.x, to, isGradient);
    for (int s = line.first; s < line.first + line.count; s += 2) {
      const BlendPair pair = blendPairAt(s, line, from, p.x, to, isGradient);
      const Floats right = fromColumn(x, pair.apart);
      const bool adds = y.adds != 0 || s > line.first;
      EACH_REPEAT(c, source, band, p.column, to, p.channel * from + s, from) {
        const float blend = pair.first * x.data[source] + pair.second * right.data[source];
        y.data[c] = adds ? y.data[c] + blend : blend;
      }
    }
  }
}

KERNEL blendAcross(Work whole, Out y, In x, int from, int to, int isGradient) {
  EACH_PLANE(whole, bandOfLines(whole, to)) {
    blendBandAcross(w, ownRowOf(w, y), ownRowOf(w, x), from, to, isGradient);
  }
}
