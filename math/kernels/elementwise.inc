// Kernels that map each element on its own.

KERNEL fill(Work w, Out y, float value) {
  EACH_COLUMN(c) { put(y, w.row, c, value); }
}

KERNEL scaleShift(Work w, Out y, In x, float slope, float intercept) {
  EACH_COLUMN(c) { put(y, w.row, c, slope * load(x, w.row, c) + intercept); }
}

// y[row] = factors[row] * x[row]
KERNEL scaleRows(Work w, Out y, In x, In factors) {
  const float factor = at(factors, w.row, 0);
  EACH_COLUMN(c) { put(y, w.row, c, factor * load(x, w.row, c)); }
}

KERNEL clipInPlace(Work w, Out x, float limit) {
  EACH_COLUMN(c) { store(x, w.row, c, clampTo(load(x, w.row, c), -limit, limit)); }
}

// Zeroes each element with probability `rate`. One step and salt always give the same mask.
// Optional `rowNumbers` say which of its rows these are.
KERNEL dropOut(Work w, Out y, In x, Ids clock, Ids rowNumbers, int salt, float rate) {
  const Bits stream = scramble((Bits)idAt(clock, 0, kClockRandom) + scramble((Bits)salt));
  const Bits rowKey = scramble(stream + (Bits)idOr(rowNumbers, w.row, w.row));
  EACH_COLUMN(c) { put(y, w.row, c, choose(uniformAt(rowKey, c) < rate, 0.0f, load(x, w.row, c))); }
}

// Copies the bits of x, packed, into the row of `results` that the clock names.
KERNEL keepResult(Work w, OutAny results, In x, Ids clock) {
  const int slot = idAt(clock, 0, kClockResultSlot);
  EACH_COLUMN(c) { store(fromColumn(results, w.row * w.columns), slot, c, load(x, w.row, c)); }
}
