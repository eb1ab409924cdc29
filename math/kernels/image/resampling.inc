// Weighted sums of neighbouring pixels along one axis, from `from` pixels to `to`. Interpolation,
// mean pooling and their gradients are each one such pass down and one across.
//
// Column j of `taps` is for pixel j of the result. It holds the first pixel that it draws on, how
// many it draws on, and their weights, followed by zeros.

KERNEL resampleDown(Work whole, Out y, In x, InAny taps, int width, int from, int to) {
  EACH_LINE(p, whole, to, width) {
    const Work w = shareOfLine(whole, p, width);
    const int firstLine = p.channel * from + (int)at(taps, 0, p.y);
    const int count = (int)at(taps, 1, p.y);
    const Floats lines = fromColumn(ownRowOf(w, x), firstLine * width - (p.column - p.x));
    Floats sums = y;
    if (count == 0) putZeroShare(w, y);
    // Two lines at a time. A last one by itself is paired with itself.
    for (int k = 0; k < count; k += 2, sums.adds = 1) {
      const bool isPair = k + 1 < count;
      const Floats upper = fromColumn(lines, k * width);
      const Floats lower = fromColumn(upper, isPair ? width : 0);
      const float upperWeight = at(taps, 2 + k, p.y);
      const float lowerWeight = isPair ? at(taps, 3 + k, p.y) : 0.0f;
      EACH_COLUMN(c) {
        put(sums, w.row, c, upperWeight * load(upper, 0, c) + lowerWeight * load(lower, 0, c));
      }
    }
  }
}

// For the same share of `bands` bands in a row, the first of which is at y and x. Two taps at a
// time serve them all, since finding where a tap lies takes longer than applying it.
FORMULA void resampleBands(Work w, int bands, Floats y, Floats x, Floats taps, int from, int to,
                           int mostTaps) {
  EACH_COLUMN(c) {
    const Real last = load(taps, 0, c) + atLeast(load(taps, 1, c) - 1.0f, 0.0f);
    for (int k = 0; k < mostTaps; k += 2) {
      const bool isPair = k + 1 < mostTaps;
      const Real left = atMost(load(taps, 0, c) + (float)k, last);
      const Real right = atMost(left + 1.0f, last);
      const Real leftWeight = load(taps, 2 + k, c);
      const Real rightWeight = loadIf(isPair, taps, 3 + k, c);
      Floats sums = y;
      Floats band = x;
      if (k > 0) sums.adds = 1;
      for (int b = 0; b < bands; ++b, sums.data += to, band.data += from) {
        put(sums, 0, c,
            leftWeight * loadAt(band, 0, c, left) + rightWeight * loadAt(band, 0, c, right));
      }
    }
  }
}

// So that short lines fill vectors, `from`, `to` and `taps` are those of a band of several lines.
KERNEL resampleAcross(Work whole, Out y, In x, InAny taps, int from, int to, int mostTaps) {
  while (whole.first < whole.end) {
    const Work w = shareOfPlane(whole, whole.first, to);
    const int band = w.first / to;
    const bool hasAll = w.step == 1 && w.end - w.first == to;
    const int bands = hasAll ? lesserIndex((whole.end - w.first) / to, 8) : 1;
    resampleBands(shareFrom(w, band * to), bands, fromColumn(ownRowOf(w, y), band * to),
                  fromColumn(ownRowOf(w, x), band * from), taps, from, to, mostTaps);
    whole.first = columnPastShare(w) + (bands - 1) * to;
  }
}
