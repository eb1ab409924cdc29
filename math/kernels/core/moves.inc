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

// y[j] = x[j / repeats]
KERNEL repeatElements(Work w, Out y, In x, int repeats) {
  EACH_RUN {
    const int source = w.first / repeats;
    w = cutRun(w, (source + 1) * repeats - w.first);
    const Real value = at(x, w.row, source);
    EACH_COLUMN(c) { put(y, w.row, c, value); }
  }
}

// y[j] = x[j * repeats] + ... + x[(j + 1) * repeats - 1]
KERNEL sumRepeats(Work w, Out y, In x, int repeats) {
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
  EACH_RUN {
    const int line = w.first / length;
    const int inPlane = line % lines;
    const int first = line * length;
    const int source = (line - inPlane) * length + origin + inPlane * lineStep;
    w = cutRun(w, first + length - w.first);
    EACH_ELEMENT(j) { putElement(y, w.row, j, at(x, w.row, source + (j - first) * elementStep)); }
  }
}

// A transpose takes two steps, since walking down a column of a wide matrix would miss the cache
// at every element. First each `tile` columns of x are packed, row after row, into one row:
//   tiles[j / tile][row * tile + j % tile] = x[row][j]
KERNEL packTiles(Work w, OutAny tiles, In x, int tile) {
  EACH_RUN {
    const int number = w.first / tile;
    w = cutRun(w, (number + 1) * tile - w.first);
    const Floats to = fromColumn(tiles, (w.row - number) * tile);
    EACH_COLUMN(c) { store(to, number, c, load(x, w.row, c)); }
  }
}

// y[i][j] = x[j][i], or 0 beyond x's live rows. `liveRows` is absent if all `rows` are.
KERNEL transposeTiles(Work w, Out y, InAny tiles, Ids liveRows, int rows, int tile) {
  const int live = idOr(liveRows, 0, rows);
  const int number = w.row / tile;
  const Floats from = fromColumn(tiles, w.row % tile);
  EACH_ELEMENT(j) { putElement(y, w.row, j, j < live ? at(from, number, j * tile) : 0.0f); }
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
