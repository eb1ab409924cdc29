// Moving rows into, out of and between time steps. Assigning copies the bits, so ids may pass too.

KERNEL copyRows(Work w, Out y, In x) {
  EACH_COLUMN(c) { put(y, w.row, c, load(x, w.row, c)); }
}

// Launched with `assign`, it zeroes a GPU's padding and leaves the live rows to other kernels.
KERNEL leaveRows(MAYBE_UNUSED Work w, MAYBE_UNUSED Out y) {}

// y[row] = x[rowIds[row]], or zeros for the id -1.
KERNEL pickRows(Work w, Out y, InAny x, Ids rowIds) {
  putRowOrZeros(w, y, x, idAt(rowIds, w.row, 0));
}

// y[row] = other[rowIds[row]], which is zeros if `other` is absent, or own[row] for the id -1.
KERNEL chooseRows(Work w, Out y, In own, InAny other, Ids rowIds) {
  const int id = idAt(rowIds, w.row, 0);
  if (id < 0) {
    putRowOrZeros(w, y, own, w.row);
  } else {
    putRowOrZeros(w, y, other, present(other) ? id : -1);
  }
}

// y[rowIds[row]] = x[row], but for the id -1. No id may occur twice in all the steps of a loop.
KERNEL placeRows(Work w, OutAny y, In x, Ids rowIds) {
  const int id = idAt(rowIds, w.row, 0);
  if (id < 0) return;
  EACH_COLUMN(c) { put(y, id, c, load(x, w.row, c)); }
}

// The same for a row that has one id at several steps, so that the steps must run in turn.
KERNEL placeRowsAgain(Work w, OutAny y, In x, Ids rowIds) { placeRows(w, y, x, rowIds); }

// A step's rows lie in `steps` from row before * scale on.
KERNEL loadStep(Work w, Out y, InAny steps, Ids before, int scale) {
  putRowOrZeros(w, y, steps, idAt(before, 0, 0) * scale + w.row);
}

KERNEL storeStep(Work w, OutAny steps, In x, Ids before, int scale) {
  const int row = idAt(before, 0, 0) * scale + w.row;
  EACH_COLUMN(c) { store(steps, row, c, load(x, w.row, c)); }
}
