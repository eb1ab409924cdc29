// Maxima over windows that are cut to the image. One that lies wholly outside gives 0.
// A plane may have kMostExactPlaces pixels, and a line as many windows.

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

// The same for each column. `first` and `last` lie on the axis even if the window does not.
typedef struct {  // NOLINT(modernize-use-using)
  Real first;
  Real last;
  Real count;  // 0 or less for such a window
} PixelSpans;

FORMULA PixelSpans cutEachWindow(WindowAxis axis, Real position) {
  const Real start = position * (float)axis.stride - (float)axis.padding;
  const Real first = atLeast(start, 0.0f);
  const Real last = atMost(start + (float)(axis.window - 1), (float)(axis.size - 1));
  const PixelSpans spans = {atMost(first, (float)(axis.size - 1)), atLeast(last, 0.0f),
                            last - first + 1.0f};
  return spans;
}

// The first maximum of some pixels, and its place in their plane.
typedef struct {  // NOLINT(modernize-use-using)
  Real value;
  Real place;
  Real total;  // keeps a NaN
} Maximum;

FORMULA Maximum maximumOfOne(Real value, Real place) {
  const Maximum m = {value, place, value};
  return m;
}

// b's pixels come after a's.
FORMULA Maximum maximumInTurn(Maximum a, Maximum b) {
  const Maximum m = {choose(b.value > a.value, b.value, a.value),
                     choose(b.value > a.value, b.place, a.place), a.total + b.total};
  return m;
}

FORMULA Maximum maximumOfBoth(Maximum a, Maximum b) {
  a.place = choose(b.value == a.value, atMost(a.place, b.place), a.place);
  return maximumInTurn(a, b);
}

// For windows of `count` pixels, from column `start` on. `places` is optional.
FORMULA void storeMaximum(Work w, Floats values, Floats places, int start, Column c, Maximum m,
                          Real count) {
  const Real value = choose(m.total == m.total, m.value, m.total);
  store(fromColumn(values, start), w.row, c, choose(count > 0.0f, value, 0.0f));
  if (!present(places)) return;
  store(fromColumn(places, start), w.row, c, choose(count > 0.0f, m.place, -1.0f));
}

// A window that lies outside still reads a line of the plane.
FORMULA int firstLineOf(PixelSpan lines) { return lines.count > 0 ? lines.first : 0; }

// Down the lines at `across`, which is the column's own number unless `isApart`.
FORMULA Maximum maximumDown(Floats plane, PixelSpan lines, int width, Column c, Real across,
                            bool isApart) {
  Floats line = fromColumn(plane, firstLineOf(lines) * width);
  Real place = across + (float)(firstLineOf(lines) * width);
  Maximum m = maximumOfOne(isApart ? loadAt(line, 0, c, across) : load(line, 0, c), place);
  for (int u = 1; u < lines.count; ++u) {
    line.data += width;
    place = place + (float)width;
    m = maximumInTurn(m,
                      maximumOfOne(isApart ? loadAt(line, 0, c, across) : load(line, 0, c), place));
  }
  return m;
}

// For a lane's share of a line of 2 x 2 windows, the first of which is at `corner`. One by one they
// are as quick as in vectors, and quicker in short lines. It has no branch on the values.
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
// A window that was cut looks at its last pixels again, so that all columns take the same steps.
KERNEL maxOfWindows(Work whole, Out y, Out winners, In x, WINDOW_NUMBERS) {
  WINDOW_AXES;
  const bool areAllPairs = across.window == 2 && across.padding == 0 &&
                           pixelUnderTap(across, positionsAcross - 1, 1) < width;
  EACH_LINE(p, whole, positionsDown, positionsAcross) {
    const PixelSpan lines = cutWindow(down, p.y);
    const Floats plane = fromColumn(ownRowOf(whole, x), p.channel * height * width);
    if (areAllPairs && lines.count == 2) {
      putMaximaOfFour(shareOfLine(whole, p, positionsAcross), ownRowOf(whole, y),
                      ownRowOf(whole, winners), plane, lines.first * width + p.x * across.stride,
                      width, across.stride);
      continue;
    }
    const int start = p.column - p.x;
    const Work w = shareFrom(shareOfLine(whole, p, positionsAcross), start);
    EACH_COLUMN(c) {
      const PixelSpans line = cutEachWindow(across, columnNumber(c));
      Real place = line.first;
      Maximum m = maximumDown(plane, lines, width, c, place, true);
      for (int v = 1; v < lesserIndex(across.window, width); ++v) {
        place = atMost(place + 1.0f, line.last);
        m = maximumOfBoth(m, maximumDown(plane, lines, width, c, place, true));
      }
      storeMaximum(w, y, winners, start, c, m, line.count * (float)lines.count);
    }
  }
}

// maxOfWindows in two passes, for tall windows. This first one reads whole lines, and assigns a
// result for each position down and each column of the image.
KERNEL maxDownWindows(Work whole, Out maxima, Out places, In x, WINDOW_NUMBERS) {
  WINDOW_AXES;
  EACH_LINE(p, whole, positionsDown, across.size) {
    const int start = p.column - p.x;
    const Work w = shareFrom(shareOfLine(whole, p, width), start);
    const PixelSpan lines = cutWindow(down, p.y);
    const Floats plane = fromColumn(ownRowOf(w, x), p.channel * height * width);
    EACH_COLUMN(c) {
      const Maximum m = maximumDown(plane, lines, width, c, columnNumber(c), false);
      storeMaximum(w, maxima, places, start, c, m, (float)lines.count);
    }
  }
}

FORMULA Maximum maximumAt(Work w, Floats maxima, Floats places, int start, Column c, Real place) {
  Real winner = 0.0f;
  if (present(places)) winner = loadAt(fromColumn(places, start), w.row, c, place);
  return maximumOfOne(loadAt(fromColumn(maxima, start), w.row, c, place), winner);
}

// For lines from `firstLine` on. Few such windows fit into a line, so a vector spans several.
FORMULA void putMaximaAcross(Work share, Floats y, Floats winners, Floats maxima, Floats places,
                             WindowAxis across, int firstLine) {
  const Work w = shareFrom(share, firstLine * across.positions);
  const int source = firstLine * across.size;
  EACH_COLUMN(c) {
    const Real number = quotientOf(columnNumber(c), across.positions);
    const PixelSpans line =
        cutEachWindow(across, columnNumber(c) - number * (float)across.positions);
    const Real last = number * (float)across.size + line.last;
    Real place = number * (float)across.size + line.first;
    Maximum m = maximumAt(w, maxima, places, source, c, place);
    for (int v = 1; v < lesserIndex(across.window, across.size); ++v) {
      place = atMost(place + 1.0f, last);
      m = maximumOfBoth(m, maximumAt(w, maxima, places, source, c, place));
    }
    storeMaximum(w, y, winners, firstLine * across.positions, c, m, line.count);
  }
}

KERNEL maxAcrossWindows(Work whole, Out y, Out winners, In maxima, In places, WINDOW_NUMBERS) {
  const WindowAxis across = WINDOW_AXIS(width, positionsAcross, 1, 0);
  (void)height;
  (void)positionsDown;
  const int lines = kMostExactPlaces / greaterIndex(width, positionsAcross);
  EACH_PLANE(whole, lines * positionsAcross) {
    putMaximaAcross(w, y, winners, maxima, places, across,
                    w.first / positionsAcross / lines * lines);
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

FORMULA void giveToWinner(Floats plane, int winner, float gradient) {
  if (winner >= 0) plane.data[winner] += gradient;
}

// A load may have to wait for the addresses of earlier stores, so it finds several at a time.
FORMULA void giveToWinners(Floats plane, Floats dy, Floats winners, Offset c, int end,
                           Offset step) {
  for (; c + 3 * step < end; c += 4 * step) {
    const int first = (int)winners.data[c], second = (int)winners.data[c + step];
    const int third = (int)winners.data[c + 2 * step], fourth = (int)winners.data[c + 3 * step];
    giveToWinner(plane, first, dy.data[c]);
    giveToWinner(plane, second, dy.data[c + step]);
    giveToWinner(plane, third, dy.data[c + 2 * step]);
    giveToWinner(plane, fourth, dy.data[c + 3 * step]);
  }
  for (; c < end; c += step) giveToWinner(plane, (int)winners.data[c], dy.data[c]);
}

// Adds to dx. Launched over the blocks of one turn, which is twice that down plus that across.
KERNEL maxOfWindowsBackward(Work whole, Out dx, In dy, In winners, WINDOW_NUMBERS, int turn) {
  WINDOW_AXES;
  const Floats planes = ownRowOf(whole, dx);
  const Floats gradients = ownRowOf(whole, dy);
  const Floats places = ownRowOf(whole, winners);
  const int positions = positionsDown * positionsAcross;
  if (down.window <= down.stride && across.window <= across.stride) {
    EACH_PLANE(whole, positions) {
      giveToWinners(fromColumn(planes, w.first / positions * height * width), gradients, places,
                    w.first, w.end, w.step);
    }
    return;
  }
  const int blocksDown = blocksInTurn(down.window, down.stride, positionsDown);
  const int blocksAcross = blocksInTurn(across.window, across.stride, positionsAcross);
  const TurnOfBlocks is = turnOfBlocks(down, turn >> 1);
  const TurnOfBlocks js = turnOfBlocks(across, turn & 1);
  EACH_LINE(p, whole, blocksDown, blocksAcross) {
    const Floats plane = fromColumn(planes, p.channel * height * width);
    const int endBlock = p.x + shareOfLine(whole, p, blocksAcross).end - p.column;
    const int top = is.first + p.y * is.apart;
    const int left = js.first + p.x * js.apart;
    const int right = lesserIndex(js.first + endBlock * js.apart, positionsAcross);
    for (int i = top; i < lesserIndex(top + is.length, positionsDown); ++i) {
      const int start = p.channel * positions + i * positionsAcross;
      for (int j = left; j < left + js.length; ++j) {
        giveToWinners(plane, gradients, places, (Offset)start + j, start + right,
                      (Offset)whole.step * js.apart);
      }
    }
  }
}
