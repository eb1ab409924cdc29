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

// Whether each window covers two pixels of the axis.
FORMULA bool coversPairs(WindowAxis axis) {
  return axis.window == 2 && axis.padding == 0 &&
         pixelUnderTap(axis, axis.positions - 1, 1) < axis.size;
}

// It has no branch on the values, which a CPU could not predict.
FORMULA void putWindowMaximum(Floats y, Floats winners, int column, Floats plane, int corner,
                              int width, int lines, int length) {
  const Floats window = fromColumn(plane, corner);
  float best = window.data[0];
  float total = best;  // keeps a NaN
  int winner = 0;
  for (int u = 0; u < lines; ++u) {
    for (int v = u == 0 ? 1 : 0; v < length; ++v) {
      const float value = window.data[(Offset)u * width + v];
      winner = greaterIndex(winner, -(int)(value > best) & (u * width + v));
      best = best > value ? best : value;
      total += value;
    }
  }
  y.data[column] = total == total ? best : total;
  if (present(winners)) winners.data[column] = (float)(corner + winner);
}

// The same for a lane's share of a line of 2 x 2 windows, the first of which is at `corner`.
FORMULA void putMaximaOfFour(Work w, Floats y, Floats winners, Floats plane, int corner, int width,
                             int stride) {
  for (Offset column = w.first; column < w.end; column += w.step, corner += w.step * stride) {
    const Floats upper = fromColumn(plane, corner);
    const Floats lower = fromColumn(upper, width);
    const float a = upper.data[0], b = upper.data[1], c = lower.data[0], d = lower.data[1];
    const float top = a > b ? a : b;
    const float bottom = c > d ? c : d;
    const float total = (a + b) + (c + d);
    y.data[column] = total == total ? (top > bottom ? top : bottom) : total;
    const int winner = greaterIndex((int)(b > a), -(int)(bottom > top) & (width + (int)(d > c)));
    if (present(winners)) winners.data[column] = (float)(corner + winner);
  }
}

// It assigns y. `winners` is optional, and receives each first maximum's place in its plane, or -1.
KERNEL maxOfWindows(Work whole, Out y, Out winners, In x, WINDOW_NUMBERS) {
  WINDOW_AXES;
  const Floats maxima = ownRowOf(whole, y);
  const Floats places = ownRowOf(whole, winners);
  const bool areAllPairs = coversPairs(across);
  EACH_LINE(p, whole, positionsDown, positionsAcross) {
    const Work w = shareOfLine(whole, p, positionsAcross);
    const PixelSpan lines = cutWindow(down, p.y);
    const Floats plane = fromColumn(ownRowOf(w, x), p.channel * height * width);
    if (areAllPairs && lines.count == 2) {
      putMaximaOfFour(w, maxima, places, plane, lines.first * width + p.x * across.stride, width,
                      across.stride);
      continue;
    }
    for (int column = w.first; column < w.end; column += w.step) {
      const PixelSpan line = cutWindow(across, p.x + column - w.first);
      if (lines.count > 0 && line.count > 0) {
        putWindowMaximum(maxima, places, column, plane, lines.first * width + line.first, width,
                         lines.count, line.count);
        continue;
      }
      maxima.data[column] = 0.0f;
      if (present(places)) places.data[column] = -1.0f;
    }
  }
}

// maxOfWindows in two passes, of which this first one takes whole vectors. For each position down
// and each column of the image, it assigns the first maximum and its place.
KERNEL maxDownWindows(Work whole, Out maxima, Out places, In x, WINDOW_NUMBERS) {
  WINDOW_AXES;
  EACH_LINE(p, whole, positionsDown, across.size) {
    Work w = shareOfLine(whole, p, width);
    const int start = p.column - p.x;
    w.first -= start;
    w.end -= start;
    const PixelSpan lines = cutWindow(down, p.y);
    const Floats plane = fromColumn(x, p.channel * height * width);
    EACH_COLUMN(c) {
      Real best = 0.0f;
      Real place = -1.0f;
      if (lines.count > 0) {
        best = load(fromColumn(plane, lines.first * width), w.row, c);
        Real line = (float)lines.first;
        Real lost = 0.0f;  // keeps a NaN
        for (int r = lines.first + 1; r < lines.first + lines.count; ++r) {
          const Real rival = load(fromColumn(plane, r * width), w.row, c);
          line = choose(rival > best, (float)r, line);
          best = choose(rival > best, rival, best);
          lost = choose(rival != rival, rival, lost);
        }
        best = choose(lost != lost, lost, best);
        place = line * (float)width + columnNumber(c);
      }
      store(fromColumn(maxima, start), w.row, c, best);
      store(fromColumn(places, start), w.row, c, place);
    }
  }
}

KERNEL maxAcrossWindows(Work w, Out y, Out winners, In maxima, In places, WINDOW_NUMBERS) {
  WINDOW_AXES;
  EACH_PIXEL(p, 1, positionsAcross) {
    const PixelSpan line = cutWindow(across, p.x);
    const int first = p.channel * width + line.first;
    float best = line.count > 0 ? at(maxima, w.row, first) : 0.0f;
    float total = best;  // keeps a NaN
    for (int c = first + 1; c < first + line.count; ++c) {
      const float value = at(maxima, w.row, c);
      best = best > value ? best : value;
      total += value;
    }
    storeAlone(y, w.row, p.column, total == total ? best : total);
    if (!present(winners)) continue;
    const int past = down.size * width;
    int winner = line.count > 0 ? past : -1;
    for (int c = first; c < first + line.count; ++c) {
      const int handicap = -(int)(at(maxima, w.row, c) < best) & past;
      winner = lesserIndex(winner, (int)at(places, w.row, c) + handicap);
    }
    storeAlone(winners, w.row, p.column, (float)winner);
  }
}

FORMULA float shareOfWindow(WindowAxis down, WindowAxis across, PixelSpan lines, PixelSpan line,
                            int countsPadding) {
  return 1.0f / (countsPadding != 0 ? (float)down.window * (float)across.window
                                    : (float)greaterIndex(lines.count * line.count, 1));
}

KERNEL meanOfWindows(Work whole, Out y, In x, WINDOW_NUMBERS, int countsPadding) {
  WINDOW_AXES;
  const bool areAllFours = coversPairs(down) && coversPairs(across);
  EACH_LINE(p, whole, positionsDown, positionsAcross) {
    const Work w = shareOfLine(whole, p, positionsAcross);
    const PixelSpan lines = cutWindow(down, p.y);
    const Floats plane = fromColumn(ownRowOf(w, x), p.channel * height * width);
    if (areAllFours) {
      Offset s = lines.first * width + p.x * across.stride;
      for (int c = w.first; c < w.end; c += w.step, s += (Offset)w.step * across.stride) {
        putPixel(y, w.row, c,
                 0.25f * (plane.data[s] + plane.data[s + 1] + plane.data[s + width] +
                          plane.data[s + width + 1]));
      }
      continue;
    }
    for (int c = w.first; c < w.end; c += w.step) {
      const PixelSpan line = cutWindow(across, p.x + c - w.first);
      float sum = 0.0f;
      for (int r = lines.first; r < lines.first + lines.count; ++r) {
        for (int s = line.first; s < line.first + line.count; ++s) sum += plane.data[r * width + s];
      }
      putPixel(y, w.row, c, sum * shareOfWindow(down, across, lines, line, countsPadding));
    }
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

// The blocks of one turn: each has `length` positions, and they start `apart`.
typedef struct {  // NOLINT(modernize-use-using)
  int first;
  int length;
  int apart;
} TurnOfBlocks;

FORMULA TurnOfBlocks turnOfBlocks(WindowAxis axis, int turn) {
  const int length = blockOfWindows(axis.window, axis.stride);
  const TurnOfBlocks blocks = {turn * length, length,
                               turnsOfWindows(axis.window, axis.stride) * length};
  return blocks;
}

FORMULA PixelSpan positionsOfBlock(WindowAxis axis, TurnOfBlocks blocks, int block) {
  const int first = blocks.first + block * blocks.apart;
  const PixelSpan span = {first, lesserIndex(blocks.length, axis.positions - first)};
  return span;
}

FORMULA void giveToWinner(Floats plane, int winner, float gradient) {
  if (winner >= 0) plane.data[winner] += gradient;
}

// A load may have to wait for the addresses of earlier stores, so it finds several at a time.
FORMULA void giveToAllWinners(Work whole, Floats dx, Floats dy, Floats winners, int positions,
                              int pixels) {
  EACH_PLANE(whole, positions) {
    const Floats plane = fromColumn(dx, w.first / positions * pixels);
    Offset c = w.first;
    for (const Offset step = w.step; c + 3 * step < w.end; c += 4 * step) {
      const int first = (int)winners.data[c], second = (int)winners.data[c + step];
      const int third = (int)winners.data[c + 2 * step], fourth = (int)winners.data[c + 3 * step];
      giveToWinner(plane, first, dy.data[c]);
      giveToWinner(plane, second, dy.data[c + step]);
      giveToWinner(plane, third, dy.data[c + 2 * step]);
      giveToWinner(plane, fourth, dy.data[c + 3 * step]);
    }
    for (; c < w.end; c += w.step) giveToWinner(plane, (int)winners.data[c], dy.data[c]);
  }
}

// For the means of 2 x 2 windows that do not overlap.
FORMULA void giveToAllFours(Work whole, Floats dx, Floats dy, WindowAxis down, WindowAxis across) {
  EACH_LINE(p, whole, down.positions, across.positions) {
    const Work w = shareOfLine(whole, p, across.positions);
    const Floats upper = fromColumn(dx, (p.channel * down.size + p.y * down.stride) * across.size);
    const Floats lower = fromColumn(upper, across.size);
    Offset s = (Offset)p.x * across.stride;
    for (Offset c = w.first; c < w.end; c += w.step, s += (Offset)w.step * across.stride) {
      const float each = 0.25f * dy.data[c];
      upper.data[s] += each;
      upper.data[s + 1] += each;
      lower.data[s] += each;
      lower.data[s + 1] += each;
    }
  }
}

FORMULA void giveToWindow(Floats plane, int width, PixelSpan lines, PixelSpan line, float each) {
  for (int r = lines.first; r < lines.first + lines.count; ++r) {
    for (int s = line.first; s < line.first + line.count; ++s) plane.data[r * width + s] += each;
  }
}

// Adds the gradient of maxOfWindows to dx, or without `winners` that of meanOfWindows. Launched
// over the blocks of one turn. The bits of `mode`, from the lowest, are countsPadding, the turn
// across and the turn down.
KERNEL windowsOfImageBackward(Work w, Out dx, In dy, In winners, WINDOW_NUMBERS, int mode) {
  WINDOW_AXES;
  const bool areApart = down.window <= down.stride && across.window <= across.stride;
  if (areApart && present(winners)) {
    giveToAllWinners(w, ownRowOf(w, dx), ownRowOf(w, dy), ownRowOf(w, winners),
                     positionsDown * positionsAcross, height * width);
    return;
  }
  if (areApart && coversPairs(down) && coversPairs(across)) {
    giveToAllFours(w, ownRowOf(w, dx), ownRowOf(w, dy), down, across);
    return;
  }
  const int blocksDown = blocksInTurn(down.window, down.stride, positionsDown);
  const int blocksAcross = blocksInTurn(across.window, across.stride, positionsAcross);
  const TurnOfBlocks turnDown = turnOfBlocks(down, (mode >> 2) & 1);
  const TurnOfBlocks turnAcross = turnOfBlocks(across, (mode >> 1) & 1);
  EACH_LINE(p, w, blocksDown, blocksAcross) {
    const PixelSpan is = positionsOfBlock(down, turnDown, p.y);
    const int endBlock = p.x + shareOfLine(w, p, blocksAcross).end - p.column;
    const Floats plane = fromColumn(ownRowOf(w, dx), p.channel * height * width);
    for (int i = is.first; i < is.first + is.count; ++i) {
      const int start = (p.channel * positionsDown + i) * positionsAcross;
      const Floats gradients = fromColumn(ownRowOf(w, dy), start);
      const PixelSpan lines = cutWindow(down, i);
      for (int block = p.x; block < endBlock; block += w.step) {
        const PixelSpan js = positionsOfBlock(across, turnAcross, block);
        for (int j = js.first; j < js.first + js.count; ++j) {
          if (present(winners)) {
            giveToWinner(plane, (int)at(winners, w.row, start + j), gradients.data[j]);
            continue;
          }
          const PixelSpan line = cutWindow(across, j);
          giveToWindow(plane, width, lines, line,
                       gradients.data[j] * shareOfWindow(down, across, lines, line, mode & 1));
        }
      }
    }
  }
}
