// Kernels that put elements in other places.

// For columns that neighbouring lanes cannot load together: each lane takes one at a time.
#define EACH_ELEMENT(j) for (int j = w.first; j < w.end; j += w.step)

FORMULA void putElement(Floats m, int row, int column, float value) {
  const Offset index = (Offset)row * m.stride + column;
  m.data[index] = m.adds ? m.data[index] + value : value;
}

// Takes the lane's columns one run at a time. The body starts by calling `cutRun`.
#define EACH_RUN for (const int runsEnd = w.end; w.first < runsEnd; w = afterRun(w, runsEnd))

FORMULA Work cutRun(Work w, int length) {
  if (length < w.end - w.first) w.end = w.first + length;
  return w;
}

FORMULA Work afterRun(Work w, int end) {
  w.first = w.step == 1 ? w.end : w.first + (w.end - w.first + w.step - 1) / w.step * w.step;
  w.end = end;
  return w;
}

// w.first / length, given that of the run before. A division takes longer than a short run.
FORMULA int nextRun(Work w, int run, int length) {
  return w.step == 1 && run >= 0 ? run + 1 : w.first / length;
}

// y[j] = from[origin + j * spacing]. A row's only lane gathers four elements before it stores any,
// so that the compiler can make one store of them.
FORMULA void putSpaced(Work w, Floats y, Floats from, Offset origin, int spacing) {
  if (w.step == 1) {
    const Offset apart = spacing;
    Offset source = origin + w.first * apart;
    Floats to = fromColumn(y, w.first);
    for (; w.first + 4 <= w.end; w.first += 4) {
      float a = from.data[source];
      float b = from.data[source + apart];
      float c = from.data[source + 2 * apart];
      float d = from.data[source + 3 * apart];
      if (y.adds) {
        a += at(to, w.row, 0);
        b += at(to, w.row, 1);
        c += at(to, w.row, 2);
        d += at(to, w.row, 3);
      }
      storeAlone(to, w.row, 0, a);
      storeAlone(to, w.row, 1, b);
      storeAlone(to, w.row, 2, c);
      storeAlone(to, w.row, 3, d);
      source += 4 * apart;
      to.data += 4;
    }
  }
  EACH_ELEMENT(j) { putElement(y, w.row, j, from.data[origin + (Offset)j * spacing]); }
}

// y[j] = x[j / repeats]
KERNEL repeatElements(Work w, Out y, In x, int repeats) {
  int source = -1;
  EACH_RUN {
    source = nextRun(w, source, repeats);
    w = cutRun(w, (source + 1) * repeats - w.first);
    const Real value = at(x, w.row, source);
    EACH_COLUMN(c) { put(y, w.row, c, value); }
  }
}

// y[j] = x[j * repeats] + ... + x[(j + 1) * repeats - 1]
KERNEL sumRepeats(Work w, Out y, In x, int repeats) {
  // A row's only lane makes four sums at once, so that no addition waits for the one before.
  for (; w.step == 1 && w.first + 4 <= w.end; w.first += 4) {
    const Floats runs = fromColumn(x, w.first * repeats);
    float a = 0.0f;
    float b = 0.0f;
    float c = 0.0f;
    float d = 0.0f;
    for (int k = 0; k < repeats; ++k) {
      a += at(runs, w.row, k);
      b += at(fromColumn(runs, repeats), w.row, k);
      c += at(fromColumn(runs, 2 * repeats), w.row, k);
      d += at(fromColumn(runs, 3 * repeats), w.row, k);
    }
    putElement(y, w.row, w.first, a);
    putElement(y, w.row, w.first + 1, b);
    putElement(y, w.row, w.first + 2, c);
    putElement(y, w.row, w.first + 3, d);
  }
  EACH_ELEMENT(j) {
    float sum = 0.0f;
    for (int k = 0; k < repeats; ++k) sum += at(x, w.row, j * repeats + k);
    putElement(y, w.row, j, sum);
  }
}

// y[j] = x[(j + shift) mod period], for a shift of 0 or more.
KERNEL tileRow(Work w, Out y, In x, int period, int shift) {
  EACH_RUN {
    const int source = (int)(((Bits)w.first + (Bits)shift) % (Bits)period);
    w = cutRun(w, period - source);
    EACH_COLUMN(c) { put(y, w.row, c, load(fromColumn(x, source - w.first), w.row, c)); }
  }
}

// y = the elements of x, whose rows are `xColumns` wide, in rows of another width.
KERNEL reshapeRows(Work w, Out y, InAny x, int xColumns) {
  EACH_RUN {
    const Offset element = (Offset)w.row * w.columns + w.first;
    const int row = (int)(element / xColumns);
    const int source = (int)(element % xColumns);
    w = cutRun(w, xColumns - source);
    EACH_COLUMN(c) { put(y, w.row, c, load(fromColumn(x, source - w.first), row, c)); }
  }
}

// Each plane of y has `lines` lines of `length` elements:
//   y[plane][line][i] = x[plane][origin + line * lineStep + i * elementStep]
KERNEL turnPlanes(Work w, Out y, In x, int lines, int length, int origin, int lineStep,
                  int elementStep) {
  int line = -1;
  int planeLine = 0;  // the first line of the plane
  EACH_RUN {
    line = nextRun(w, line, length);
    if (line - planeLine >= lines) planeLine = line - line % lines;
    const int first = line * length;
    const int source = planeLine * length + origin + (line - planeLine) * lineStep;
    w = cutRun(w, first + length - w.first);
    putSpaced(w, y, x, (Offset)w.row * x.stride + source - (Offset)first * elementStep,
              elementStep);
  }
}

// A transpose takes two steps, since walking down a column of a wide matrix would miss the cache
// at every element. First each `tile` columns of x are packed, row after row, into one row:
//   tiles[j / tile][row * tile + j % tile] = x[row][j]
KERNEL packTiles(Work w, OutAny tiles, In x, int tile) {
  int number = -1;
  EACH_RUN {
    number = nextRun(w, number, tile);
    w = cutRun(w, (number + 1) * tile - w.first);
    const Floats to = fromColumn(tiles, (w.row - number) * tile);
    EACH_COLUMN(c) { store(to, number, c, load(x, w.row, c)); }
  }
}

// y[i][j] = x[j][i], or 0 beyond x's live rows. `liveRows` is absent if all `rows` are.
KERNEL transposeTiles(Work w, Out y, InAny tiles, Ids liveRows, int rows, int tile) {
  const int live = idOr(liveRows, 0, rows);
  const Offset origin = (Offset)(w.row / tile) * tiles.stride + w.row % tile;
  EACH_RUN {
    if (w.first < live) {
      w = cutRun(w, live - w.first);
      putSpaced(w, y, tiles, origin, tile);
    } else {
      EACH_COLUMN(c) { put(y, w.row, c, 0.0f); }
    }
  }
}

// y[row] = the elements of span `row` of a contiguous column, and then zeros.
KERNEL spanToRow(Work w, Out y, InAny column, Ids starts) {
  const int begin = idAt(starts, w.row, 0);
  const int length = idAt(starts, w.row + 1, 0) - begin;
  EACH_RUN {
    if (w.first < length) {
      w = cutRun(w, length - w.first);
      EACH_COLUMN(c) { put(y, w.row, c, load(fromColumn(column, begin), 0, c)); }
    } else {
      EACH_COLUMN(c) { put(y, w.row, c, 0.0f); }
    }
  }
}

// Its inverse. Launched over x, which is as wide as any span.
KERNEL rowToSpan(Work w, OutAny column, In x, Ids starts) {
  const int begin = idAt(starts, w.row, 0);
  w = cutRun(w, idAt(starts, w.row + 1, 0) - begin - w.first);
  EACH_COLUMN(c) { put(fromColumn(column, begin), 0, c, load(x, w.row, c)); }
}

// y[id] += the live rows of x that have that id. It serves ids that the host cannot sort.
KERNEL addRowsById(Work w, Out y, InAny x, Ids ids, Ids liveRows, int rows) {
  const int live = idOr(liveRows, 0, rows);
  for (int r = 0; r < live; ++r) {
    if (idAt(ids, r, 0) != w.row) continue;
    EACH_COLUMN(c) { store(y, w.row, c, load(y, w.row, c) + load(x, r, c)); }
  }
}
