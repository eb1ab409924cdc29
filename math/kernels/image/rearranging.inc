// Kernels that move, pick or blend pixels.

// Each row of x becomes [pixels][channels], cut into `pieces` rows of y.
KERNEL channelsLast(Work w, Out y, InAny x, int channels, int pixels, int pieces) {
  const int image = w.row / pieces;
  const int firstPixel = w.row % pieces * (pixels / pieces);
  EACH_PIXEL(p, pixels, channels) {
    putPixel(y, w.row, p.column, at(x, image, p.x * pixels + firstPixel + p.y));
  }
}

// The reverse of channelsLast.
KERNEL channelsFirst(Work w, Out x, InAny y, int channels, int pixels, int pieces) {
  EACH_PIXEL(p, pieces, pixels / pieces) {
    putPixel(x, w.row, p.column, at(y, w.row * pieces + p.y, p.x * channels + p.channel));
  }
}

FORMULA void putScaledShare(Work w, Floats y, Floats x, float factor) {
  EACH_COLUMN(c) { put(y, w.row, c, factor * load(x, w.row, c)); }
}

FORMULA void putZeroShare(Work w, Floats y) {
  EACH_COLUMN(c) { put(y, w.row, c, 0.0f); }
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

// Interpolation maps corners to corners. Its places are whole numbers of 1 / stepsBetween.
FORMULA int stepsBetweenCorners(int outSize) { return greaterIndex(outSize - 1, 1); }

// How much a pixel of the input gives to a pixel of the output, along one axis.
FORMULA float blendWeight(int pixel, int size, int outPixel, int outSize) {
  const Offset steps = stepsBetweenCorners(outSize);
  const float distance =
      fabs((float)((Offset)outPixel * (size - 1) - pixel * steps)) / (float)steps;
  return distance < 1.0f ? 1.0f - distance : 0.0f;
}

// The last pixel on an axis of `toSteps` steps that is not past a pixel on one of `fromSteps`.
FORMULA int pixelNotPast(int pixel, int fromSteps, int toSteps) {
  return (int)((Offset)pixel * toSteps / fromSteps);
}

KERNEL bilinearForward(Work whole, Out y, In x, int height, int width, int outHeight,
                       int outWidth) {
  const int steps = stepsBetweenCorners(outWidth);
  const float inverseSteps = 1.0f / (float)steps;
  const int pixelsAhead = pixelNotPast(whole.step, steps, width - 1);
  const int stepsAhead = (int)((Offset)whole.step * (width - 1) % steps);
  EACH_LINE(p, whole, outHeight, outWidth) {
    const Work w = shareOfLine(whole, p, outWidth);
    const int r = pixelNotPast(p.y, stepsBetweenCorners(outHeight), height - 1);
    const float a = blendWeight(r, height, p.y, outHeight);
    const Floats upper = fromColumn(ownRowOf(w, x), (p.channel * height + r) * width);
    const Floats lower = fromColumn(upper, r + 1 < height ? width : 0);
    // The place is `past` steps after pixel s.
    Offset s = pixelNotPast(p.x, steps, width - 1);
    Offset past = (Offset)p.x * (width - 1) - s * steps;
    for (int c = w.first; c < w.end; c += w.step) {
      const Offset right = s + 1 < width ? s + 1 : s;
      const float b = (float)past * inverseSteps;
      putPixel(y, w.row, c,
               a * ((1.0f - b) * upper.data[s] + b * upper.data[right]) +
                   (1.0f - a) * ((1.0f - b) * lower.data[s] + b * lower.data[right]));
      past += stepsAhead;
      s += pixelsAhead + (past >= steps ? 1 : 0);
      past -= past >= steps ? steps : 0;
    }
  }
}

// The pixels of the output that a pixel of the input may have a share in.
FORMULA PixelSpan blendedInto(int pixel, int size, int outSize) {
  const int first = pixel == 0 ? 0 : pixelNotPast(pixel - 1, size - 1, outSize - 1);
  const int last = pixel == size - 1 ? outSize - 1 : pixelNotPast(pixel + 1, size - 1, outSize - 1);
  const PixelSpan span = {first, last - first + 1};
  return span;
}

KERNEL bilinearBackward(Work w, Out dx, In dy, int height, int width, int outHeight, int outWidth) {
  EACH_PIXEL(p, height, width) {
    const PixelSpan lines = blendedInto(p.y, height, outHeight);
    const PixelSpan line = blendedInto(p.x, width, outWidth);
    float sum = 0.0f;
    for (int i = lines.first; i < lines.first + lines.count; ++i) {
      float alongLine = 0.0f;
      for (int j = line.first; j < line.first + line.count; ++j) {
        alongLine += blendWeight(p.x, width, j, outWidth) *
                     at(dy, w.row, (p.channel * outHeight + i) * outWidth + j);
      }
      sum += blendWeight(p.y, height, i, outHeight) * alongLine;
    }
    putPixel(dx, w.row, p.column, sum);
  }
}
