// Small formulas that many kernels use.

// Assigns or adds, as the caller of the kernel asked.
FORMULA void put(Floats m, int row, Column c, Real x) {
  store(m, row, c, m.adds ? load(m, row, c) + x : x);
}

FORMULA void putRowOrZeros(Work w, Floats y, Floats x, int row) {
  if (row >= 0) {
    EACH_COLUMN(c) { put(y, w.row, c, load(x, row, c)); }
  } else {
    EACH_COLUMN(c) { put(y, w.row, c, 0.0f); }
  }
}

// These keep a NaN in `x`, so that divergence reaches the cost.
FORMULA Real atLeast(Real x, Real low) { return choose(x < low, low, x); }
FORMULA Real atMost(Real x, Real high) { return choose(x > high, high, x); }
FORMULA Real clampTo(Real x, float low, float high) { return atMost(atLeast(x, low), high); }

FORMULA Real inverseSqrtOf(Real x) { return 1.0f / sqrtOf(x); }

FORMULA Real oneIfAbove(Real x, float threshold) { return choose(x > threshold, 1.0f, 0.0f); }
