// Kernels that move or pick pixels.

FORMULA void interleaveBand(Work band, Floats y, Floats planes, int channels, int pixels) {
  const Work w = firstPeriodOf(band, channels);
  EACH_PIXEL(p, pixels, channels) {
    EACH_REPEAT(c, source, band, p.column, channels, p.x * pixels + p.y, 1) {
      putPixel(y, w.row, (int)c, planes.data[source]);
    }
  }
}

// Each row of x becomes [pixels][channels], cut into `pieces` rows of y.
KERNEL channelsLast(Work whole, Out y, InAny x, int channels, int pixels, int pieces) {
  Floats planes = fromColumn(x, whole.row % pieces * (pixels / pieces));
  planes.data += (Offset)(whole.row / pieces) * x.stride;
  EACH_PLANE(whole, bandOfLines(whole, channels)) {
    interleaveBand(w, y, planes, channels, pixels);
  }
}

FORMULA void separateChannels(Work w, Floats x, Floats y, int channels, int pixels, int pieces) {
  EACH_LINE(p, w, pieces, pixels / pieces) {
    const Floats piece = fromColumn(y, p.x * channels + p.channel);
    const int count = shareOfLine(w, p, pixels / pieces).end - p.column;
    for (int i = 0; i < count; i += w.step) {
      putPixel(x, w.row, p.column + i, at(piece, w.row * pieces + p.y, i * channels));
    }
  }
}

// The reverse of channelsLast. It takes all channels of a few pixels while y's stay in the cache.
KERNEL channelsFirst(Work whole, Out x, InAny y, int channels, int pixels, int pieces) {
  const Work period = firstPeriodOf(whole, pixels);
  EACH_PLANE(period, 64) {
    EACH_REPEAT(first, end, whole, w.first, pixels, w.end, pixels) {
      Work run = w;
      run.first = (int)first;
      run.end = end < whole.end ? (int)end : whole.end;
      separateChannels(run, x, y, channels, pixels, pieces);
    }
  }
}

FORMULA void putScaledShare(Work w, Floats y, Floats x, float factor) {
  EACH_COLUMN(c) { put(y, w.row, c, factor * load(x, w.row, c)); }
}

// y[c][i][j] = x[c + shiftChannels][i + shiftDown][j + shiftAcross], or 0 outside x.
KERNEL shiftImage(Work whole, Out y, In x, int outHeight, int outWidth, int channels, int height,
                  int width, int shiftChannels, int shiftDown, int shiftAcross) {
  EACH_LINE(p, whole, outHeight, outWidth) {
    const Work w = shareOfLine(whole, p, outWidth);
    const int channel = p.channel + shiftChannels;
    if (!isOnAxis(channel, channels) || !isOnAxis(p.y + shiftDown, height)) {
      putZeroShare(w, y);
      continue;
    }
    const int begin = p.column - p.x - shiftAcross;  // the column of y that x's line starts at
    const Floats line = fromColumn(x, (channel * height + p.y + shiftDown) * width - begin);
    putZeroShare(shareBetween(w, 0, begin), y);
    putScaledShare(shareBetween(w, begin, begin + width), y, line, 1.0f);
    putZeroShare(shareBetween(w, begin + width, w.end), y);
  }
}

FORMULA bool isWithinBox(Floats boxes, int row, int axis, int index) {
  const float place = (float)(index + 1);
  return place >= at(boxes, row, 2 * axis) && place <= at(boxes, row, 2 * axis + 1);
}

// Multiplies what is inside the row's box: its first and last channel, line and column, from 1.
KERNEL scaleBox(Work whole, Out y, In x, In boxes, int height, int width, float factor) {
  EACH_LINE(p, whole, height, width) {
    const Work w = shareOfLine(whole, p, width);
    if (!isWithinBox(boxes, w.row, 0, p.channel) || !isWithinBox(boxes, w.row, 1, p.y)) {
      putScaledShare(w, y, x, 1.0f);
      continue;
    }
    for (int c = w.first; c < w.end; c += w.step) {
      const bool isInside = isWithinBox(boxes, w.row, 2, p.x + c - w.first);
      putPixel(y, w.row, c, (isInside ? factor : 1.0f) * at(x, w.row, c));
    }
  }
}

// y[c] = the maximum of the channels of x from c * groups on; `winners` tells the first that has
// it.
KERNEL maxoutForward(Work whole, Out y, Out winners, In x, int pixels, int groups) {
  EACH_PLANE(whole, pixels) {
    const int skipped = w.first / pixels * (groups - 1);
    EACH_COLUMN(c) {
      Real best = load(fromColumn(x, skipped * pixels), w.row, c);
      Real winner = 0.0f;
      for (int g = 1; g < groups; ++g) {
        const Real rival = load(fromColumn(x, (skipped + g) * pixels), w.row, c);
        winner = choose(rival > best, (float)g, winner);
        best = choose(rival != rival, rival, atLeast(best, rival));  // keeps a NaN
      }
      put(y, w.row, c, best);
      store(winners, w.row, c, winner);
    }
  }
}

KERNEL maxoutBackward(Work whole, Out dx, In dy, In winners, int pixels, int groups) {
  EACH_PLANE(whole, pixels) {
    const int channel = w.first / pixels;
    const int shift = (channel / groups - channel) * pixels;
    EACH_COLUMN(c) {
      const Real winner = load(fromColumn(winners, shift), w.row, c);
      put(dx, w.row, c,
          choose(winner == (float)(channel % groups), load(fromColumn(dy, shift), w.row, c), 0.0f));
    }
  }
}
