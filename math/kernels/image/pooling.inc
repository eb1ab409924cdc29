// Pooling over windows that are cut to the image. One that lies wholly outside gives 0.

// The pixels from `first` on, of which there may be none.
typedef struct {  // NOLINT(modernize-use-using): also OpenCL C
  int first;
  int count;
} PixelSpan;

FORMULA PixelSpan cutWindow(WindowAxis axis, int position) {
  const int start = pixelUnderTap(axis, position, 0);
  const int first = greaterIndex(start, 0);
  const PixelSpan span = {first,
                          greaterIndex(lesserIndex(start + axis.window, axis.size) - first, 0)};
  return span;
}

// It has no branch on the values, which a CPU could not predict.
FORMULA void putWindowMaximum(Floats y, Floats winners, int row, int column, Floats plane,
                              int corner, int width, int lines, int length) {
  float best = at(plane, row, corner);
  float total = 0.0f;  // keeps a NaN
  int winner = 0;
  for (int u = 0; u < lines; ++u) {
    for (int v = 0; v < length; ++v) {
      const float value = at(plane, row, corner + u * width + v);
      winner = greaterIndex(winner, -(int)(value > best) & (u * width + v));
      best = best > value ? best : value;
      total += value;
    }
  }
  putPixel(y, row, column, total == total ? best : total);
  if (present(winners)) putPixel(winners, row, column, (float)(corner + winner));
}

// `winners` is optional. It receives each first maximum's place in its plane, or -1.
KERNEL maxOfWindows(Work w, Out y, Out winners, In x, WINDOW_NUMBERS) {
  WINDOW_AXES;
  EACH_PIXEL(p, positionsDown, positionsAcross) {
    const PixelSpan lines = cutWindow(down, p.y);
    const PixelSpan line = cutWindow(across, p.x);
    const Floats plane = fromColumn(x, p.channel * height * width);
    if (lines.count == 0 || line.count == 0) {
      putPixel(y, w.row, p.column, 0.0f);
      if (present(winners)) putPixel(winners, w.row, p.column, -1.0f);
      continue;
    }
    const int corner = lines.first * width + line.first;
    if (lines.count == 2 && line.count == 2) {  // as constants, the sizes dissolve the loops
      putWindowMaximum(y, winners, w.row, p.column, plane, corner, width, 2, 2);
    } else {
      putWindowMaximum(y, winners, w.row, p.column, plane, corner, width, lines.count, line.count);
    }
  }
}

FORMULA float shareOfWindow(WindowAxis down, WindowAxis across, PixelSpan lines, PixelSpan line,
                            int countsPadding) {
  return 1.0f / (countsPadding != 0 ? (float)down.window * (float)across.window
                                    : (float)greaterIndex(lines.count * line.count, 1));
}

KERNEL meanOfWindows(Work w, Out y, In x, WINDOW_NUMBERS, int countsPadding) {
  WINDOW_AXES;
  EACH_PIXEL(p, positionsDown, positionsAcross) {
    const PixelSpan lines = cutWindow(down, p.y);
    const PixelSpan line = cutWindow(across, p.x);
    float sum = 0.0f;
    for (int r = lines.first; r < lines.first + lines.count; ++r) {
      for (int s = line.first; s < line.first + line.count; ++s) {
        sum += at(x, w.row, (p.channel * height + r) * width + s);
      }
    }
    putPixel(y, w.row, p.column, sum * shareOfWindow(down, across, lines, line, countsPadding));
  }
}

// Overlapping windows take turns, so that no two lanes add to one pixel: the positions along an
// axis form blocks, of which the even ones go first and the odd ones second.
FORMULA int turnsOfWindows(int window, int stride) { return window > stride ? 2 : 1; }
FORMULA int blockOfWindows(int window, int stride) {
  return greaterIndex((window - 1) / stride, 1);
}
FORMULA int blocksInTurn(int window, int stride, int positions) {
  return (positions - 1) / (blockOfWindows(window, stride) * turnsOfWindows(window, stride)) + 1;
}

FORMULA PixelSpan positionsOfBlock(WindowAxis axis, int block, int turn) {
  const int length = blockOfWindows(axis.window, axis.stride);
  const int first = (block * turnsOfWindows(axis.window, axis.stride) + turn) * length;
  const PixelSpan span = {first, lesserIndex(length, axis.positions - first)};
  return span;
}

FORMULA void giveToWinner(Floats dx, Floats dy, Floats winners, int row, int column, int plane) {
  const int winner = (int)at(winners, row, column);
  if (winner >= 0) putPixel(dx, row, plane + winner, at(dy, row, column));
}

// Adds the gradient of maxOfWindows to dx, or without `winners` that of meanOfWindows. Launched
// over the blocks of one turn. The bits of `mode`, from the lowest, are countsPadding, the turn
// across and the turn down.
KERNEL windowsOfImageBackward(Work w, Out dx, In dy, In winners, WINDOW_NUMBERS, int mode) {
  WINDOW_AXES;
  if (present(winners) && down.window <= down.stride && across.window <= across.stride) {
    EACH_PIXEL(p, 1, positionsDown * positionsAcross) {
      giveToWinner(dx, dy, winners, w.row, p.column, p.channel * height * width);
    }
    return;
  }
  const int blocksDown = blocksInTurn(down.window, down.stride, positionsDown);
  const int blocksAcross = blocksInTurn(across.window, across.stride, positionsAcross);
  EACH_PIXEL(p, blocksDown, blocksAcross) {
    const PixelSpan is = positionsOfBlock(down, p.y, (mode >> 2) & 1);
    const PixelSpan js = positionsOfBlock(across, p.x, (mode >> 1) & 1);
    const int plane = p.channel * height * width;
    for (int i = is.first; i < is.first + is.count; ++i) {
      for (int j = js.first; j < js.first + js.count; ++j) {
        const int column = (p.channel * positionsDown + i) * positionsAcross + j;
        if (present(winners)) {
          giveToWinner(dx, dy, winners, w.row, column, plane);
          continue;
        }
        const PixelSpan lines = cutWindow(down, i);
        const PixelSpan line = cutWindow(across, j);
        const float each =
            at(dy, w.row, column) * shareOfWindow(down, across, lines, line, mode & 1);
        for (int r = lines.first; r < lines.first + lines.count; ++r) {
          for (int s = line.first; s < line.first + line.count; ++s) {
            putPixel(dx, w.row, plane + r * width + s, each);
          }
        }
      }
    }
  }
}
