// Gathers, sparse products and grouped scatters. No two rows of a launch write the same element,
// so there are no atomics and the sums have a fixed order.
//
// Sparse rows are `starts`, `indices` and `weights`: row r is the entries from starts[r] to
// starts[r + 1] - 1. Without `indices` entry k names row k, and without `weights` it counts once.

// How far ahead the CPU fetches table rows. It covers the latency of main memory.
FORMULA int lookAhead(Work w) { return w.columns >= 32 ? 8 : 24; }

// A table's state lies beside its values, so this fetches both.
FORMULA void prefetchForUpdate(Work w, Floats table, Ints rowIds) {
  const int ahead = w.row + lookAhead(w);
  if (PREFETCHES && present(rowIds) && ahead < w.rows) {
    prefetchRow(table, idAt(rowIds, ahead, 0), table.stride, true);
  }
}

// y[row] = factors[row] * table[ids[row]], or zeros for the id -1. The factors are optional.
KERNEL gatherRows(Work w, Out y, InAny table, Ids ids, In factors) {
  const int ahead = w.row + lookAhead(w);
  if (PREFETCHES && ahead < w.rows) prefetchRow(table, idAt(ids, ahead, 0), w.columns, false);
  const int id = idAt(ids, w.row, 0);
  const float factor = valueOr(factors, w.row, 1.0f);
  if (id < 0) {
    EACH_COLUMN(c) { put(y, w.row, c, 0.0f); }
  } else {
    EACH_COLUMN(c) { put(y, w.row, c, factor * load(table, id, c)); }
  }
}

FORMULA Real entryAt(Floats source, Ints indices, Floats weights, int k, Column c) {
  return valueOr(weights, k, 1.0f) * load(source, idOr(indices, k, k), c);
}

// The entry's term if it is before `end`. It reads the last entry otherwise, to avoid a branch.
FORMULA Real entryBefore(Floats source, Ints indices, Floats weights, int k, int end, Column c) {
  return (k < end ? 1.0f : 0.0f) * entryAt(source, indices, weights, k < end ? k : end - 1, c);
}

// Several loads are in flight at a time.
FORMULA Real sumOfEntries(Floats source, Ints indices, Floats weights, int begin, int end,
                          Column c) {
  if (end - begin == 1) return entryAt(source, indices, weights, begin, c);
  Real sum = 0.0f;
  int k = begin;
  OVERLAPPED
  for (; k + 4 <= end; k += 4) {
    const Real front =
        entryAt(source, indices, weights, k, c) + entryAt(source, indices, weights, k + 1, c);
    const Real back =
        entryAt(source, indices, weights, k + 2, c) + entryAt(source, indices, weights, k + 3, c);
    sum = sum + (front + back);
  }
  if (k == end) return sum;
  return sum + (entryAt(source, indices, weights, k, c) +
                entryBefore(source, indices, weights, k + 1, end, c) +
                entryBefore(source, indices, weights, k + 2, end, c));
}

FORMULA void prefetchEntries(Work w, Floats source, Ints starts, Ints indices) {
  if (!PREFETCHES || !present(indices)) return;
  const int total = idAt(starts, w.rows, 0);
  const int wanted = idAt(starts, w.row + 1, 0) + lookAhead(w);
  const int end = wanted < total ? wanted : total;
  for (int k = idAt(starts, w.row, 0) + lookAhead(w); k < end; ++k) {
    prefetchRow(source, idAt(indices, k, 0), w.columns, false);
  }
}

FORMULA void putSparseRow(Work w, Floats y, int row, Floats source, Ints starts, Ints indices,
                          Floats weights) {
  prefetchEntries(w, source, starts, indices);
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  EACH_COLUMN(c) { put(y, row, c, sumOfEntries(source, indices, weights, begin, end, c)); }
}

// y = sparse * source
KERNEL sumEntries(Work w, Out y, InAny source, Ids starts, Ids indices, InAny weights) {
  putSparseRow(w, y, w.row, source, starts, indices, weights);
}

// y[rowIds[r]] = (sparse * source)[r]. The row ids must be distinct.
KERNEL scatterSums(Work w, OutAny y, InAny source, Ids starts, Ids indices, InAny weights,
                   Ids rowIds) {
  prefetchForUpdate(w, y, rowIds);
  putSparseRow(w, y, idAt(rowIds, w.row, 0), source, starts, indices, weights);
}

// y = sparse * source for a source of one column, with the entries spread over the lanes.
KERNEL dotEntries(Work w, Out y, InAny source, Ids starts, Ids indices, InAny weights) {
  const int end = idAt(starts, w.row + 1, 0);
  const int lastAhead = PREFETCHES && present(indices) ? idAt(starts, w.rows, 0) - 48 : 0;
  float sum = 0.0f;
  OVERLAPPED
  for (int k = idAt(starts, w.row, 0) + w.first; k < end; k += w.step) {
    if (k < lastAhead) prefetchRow(source, idAt(indices, k + 48, 0), 1, false);
    sum += valueOr(weights, k, 1.0f) * at(source, idOr(indices, k, k), 0);
  }
  putOne(w, y, w.row, 0, sumLanes(w, sum));
}

// Adds each entry's weight to its column of y. Without `starts`, row r is entry r alone.
// Launched over one column.
KERNEL spreadEntries(Work w, Out y, Ids starts, Ids indices, InAny weights) {
  const int end = idOr(starts, w.row + 1, w.row + 1);
  for (int k = idOr(starts, w.row, w.row); k < end; ++k) {
    putOne(w, y, w.row, idAt(indices, k, 0), valueOr(weights, k, 1.0f));
  }
}

KERNEL idsToValues(Work w, Out y, Ids ids) { putOne(w, y, w.row, 0, (float)idAt(ids, w.row, 0)); }
