// Kernels in which each element of the result is worked out on its own.

// For columns that neighbouring lanes cannot load together: each lane takes one at a time.
#define EACH_ELEMENT(j) for (int j = w.first; j < w.end; j += w.step)

FORMULA void putElement(Floats m, int row, int column, float value) {
  const Offset index = (Offset)row * m.stride + column;
  m.data[index] = m.adds ? m.data[index] + value : value;
}

KERNEL multiplyElements(Work w, Out y, In a, In b, float scale) {
  EACH_COLUMN(c) { put(y, w.row, c, scale * load(a, w.row, c) * load(b, w.row, c)); }
}

// y[j] = x[j / repeats]
KERNEL repeatElements(Work w, Out y, In x, int repeats) {
  if (w.step > 1) {
    EACH_ELEMENT(j) { putElement(y, w.row, j, at(x, w.row, j / repeats)); }
    return;
  }
  // A lane that has neighbouring columns fills each run at once.
  const int end = w.end;
  for (int source = w.first / repeats; w.first < end; ++source, w.first = w.end) {
    w.end = end - source * repeats > repeats ? (source + 1) * repeats : end;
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

// As sumRowBlocks, of a * min(b, ceiling).
KERNEL sumProductRuns(Work w, Out y, InAny a, InAny b, Ids liveRows, int rows, int length,
                      float ceiling) {
  const int live = idOr(liveRows, 0, rows);
  const int begin = w.row * length;
  const int end = begin + length < live ? begin + length : live;
  EACH_COLUMN(c) {
    Real sum = 0.0f;
    OVERLAPPED
    for (int r = begin; r < end; ++r) sum = sum + load(a, r, c) * atMost(load(b, r, c), ceiling);
    put(y, w.row, c, sum);
  }
}
