// Kernels over spans of rows. Span s is the rows from starts[s] to starts[s + 1] - 1, and
// spanOf[row] is the span that holds a row.

// y[s] = the maximum of span s, or 0 if it is empty. winners[s] = the first step that has it.
KERNEL maxOfSpans(Work w, Out y, Out winners, InAny x, Ids starts) {
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  EACH_COLUMN(c) {
    Real best = 0.0f;
    Real winner = 0.0f;
    if (begin < end) best = load(x, begin, c);
    for (int r = begin + 1; r < end; ++r) {
      const Real candidate = load(x, r, c);
      winner = choose(candidate > best, (float)(r - begin), winner);
      best = choose(candidate != candidate, candidate, atLeast(best, candidate));  // keeps a NaN
    }
    put(y, w.row, c, best);
    store(winners, w.row, c, winner);
  }
}

KERNEL maxOfSpansBackward(Work w, Out dx, InAny dy, InAny winners, Ids starts, Ids spanOf) {
  const int span = idAt(spanOf, w.row, 0);
  const float step = (float)(w.row - idAt(starts, span, 0));
  EACH_COLUMN(c) {
    put(dx, w.row, c, choose(load(winners, span, c) == step, load(dy, span, c), 0.0f));
  }
}

// y[row] = x[row + offset], ..., x[row + offset + length - 1] side by side. Launched over x.
// Beyond its span a row comes from `padding` (`before` rows, then those after), or is zero.
KERNEL windowsForward(Work w, Out y, InAny x, InAny padding, Ids starts, Ids spanOf, int offset,
                      int length, int before) {
  const int span = idAt(spanOf, w.row, 0);
  const int begin = idAt(starts, span, 0);
  const int end = idAt(starts, span + 1, 0);
  for (int j = 0; j < length; ++j) {
    const int r = w.row + offset + j;
    const Floats part = fromColumn(y, j * w.columns);
    if (r >= begin && r < end) {
      EACH_COLUMN(c) { put(part, w.row, c, load(x, r, c)); }
    } else if (present(padding)) {
      const int padRow = before + r - (r < begin ? begin : end);
      EACH_COLUMN(c) { put(part, w.row, c, load(padding, padRow, c)); }
    } else {
      EACH_COLUMN(c) { put(part, w.row, c, 0.0f); }
    }
  }
}

KERNEL windowsBackward(Work w, Out dx, InAny dy, Ids starts, Ids spanOf, int offset, int length) {
  const int span = idAt(spanOf, w.row, 0);
  const int begin = idAt(starts, span, 0);
  const int end = idAt(starts, span + 1, 0);
  EACH_COLUMN(c) {
    Real sum = 0.0f;
    for (int j = 0; j < length; ++j) {
      const int r = w.row - offset - j;
      if (r >= begin && r < end) sum = sum + load(fromColumn(dy, j * w.columns), r, c);
    }
    put(dx, w.row, c, sum);
  }
}
