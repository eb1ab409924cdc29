// Kernels that combine a step with its neighbours in the span.

// y[t] = the sum over j < length of weights[j] * x[t + direction * j], within the span.
KERNEL convolveSteps(Work w, Out y, InAny x, InAny weights, Ids starts, Ids spanOf, int length,
                     int direction) {
  const int span = idAt(spanOf, w.row, 0);
  const int room =
      direction > 0 ? idAt(starts, span + 1, 0) - w.row : w.row + 1 - idAt(starts, span, 0);
  const int taps = room < length ? room : length;
  EACH_COLUMN(c) {
    Real sum = 0.0f;
    for (int j = 0; j < taps; ++j) {
      sum = sum + load(weights, j, c) * load(x, w.row + direction * j, c);
    }
    put(y, w.row, c, sum);
  }
}

// Part j of y[s] = the sum over span s of a[t] * b[t + j]. Launched over one part.
KERNEL correlateSteps(Work w, Out y, InAny a, InAny b, Ids starts, int length) {
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  for (int j = 0; j < length; ++j) {
    EACH_COLUMN(c) {
      Real sum = 0.0f;
      for (int t = begin; t + j < end; ++t) sum = sum + load(a, t, c) * load(b, t + j, c);
      put(fromColumn(y, j * w.columns), w.row, c, sum);
    }
  }
}

// Part p of y[s] = what span s gives to the gradient of row p of windowsForward's padding, of which
// there are `parts`. Launched over one part.
KERNEL windowPaddingGradient(Work w, Out y, InAny dy, Ids starts, int offset, int length,
                             int before, int parts) {
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  for (int p = 0; p < parts; ++p) {
    const int place = (p < before ? begin : end) + p - before;
    EACH_COLUMN(c) {
      Real sum = 0.0f;
      for (int j = 0; j < length; ++j) {
        const int t = place - offset - j;
        if (t >= begin && t < end) sum = sum + load(fromColumn(dy, j * w.columns), t, c);
      }
      put(fromColumn(y, p * w.columns), w.row, c, sum);
    }
  }
}

// y = `carried` once `hasStarted`, and until then the padding, or zeros. isPadding says which.
KERNEL carriedOrPadding(Work w, Out y, Out isPadding, In carried, In hasStarted, In padding) {
  const bool isCarried = at(hasStarted, w.row, 0) != 0.0f;
  putRowOrZeros(w, y, isCarried ? carried : padding, isCarried || present(padding) ? w.row : -1);
  putOne(w, isPadding, w.row, 0, isCarried ? 0.0f : 1.0f);
}

// y = the last rows of `front` followed by x. `front` has as many rows as y.
KERNEL latestRows(Work w, Out y, InAny front, InAny x, Ids rowCount) {
  const int source = idAt(rowCount, 0, 0) + w.row;
  putRowOrZeros(w, y, source < w.rows ? front : x, source < w.rows ? source : source - w.rows);
}
