// The steps of math/row_totals.h. Terms are added as 64-bit integers, so their order cannot matter.
//
// `marks` has a row for each id: the exponent of its largest term, or 0 if it has none yet, and its
// place among the batch's distinct ids. A term of that exponent gets `precision` bits.

// A NaN counts as infinite.
KERNEL largestInRows(Work w, Out y, In x) {
  Real largest = 0.0f;
  EACH_COLUMN(c) {
    const Real size = inRow(c, absOf(load(x, w.row, c)), 0.0f);
    largest = atLeast(largest, choose(size == size, size, INFINITY));  // NOLINT(misc-redundant-*)
  }
  putOne(w, y, w.row, 0, maxLanes(w, largest));
}

enum {
  kMarkExponent,
  kMarkPlace,
  kLeastExponent = 40,  // so that a unit and its inverse are normal floats
  kInfiniteExponent = 255
};

// What the last bit of a total is worth, as a float's exponent.
FORMULA int unitExponent(int exponent, int precision) { return exponent + 1 - precision; }

// The first entry to reach an id lists it in `rowIds`.
KERNEL claimIds(Work w, IdsOutAny marks, IdsOutAny counter, IdsOutAny rowIds, In largest,
                Ids starts, Ids ids, InAny weights) {
  const int end = idOr(starts, w.row + 1, w.row + 1);
  for (int k = idOr(starts, w.row, w.row) + w.first; k < end; k += w.step) {
    const int id = idAt(ids, k, 0);
    if (id < 0) continue;
    const int exponent = bitsOf(valueOr(weights, k, 1.0f) * at(largest, w.row, 0)) >> 23 & 255;
    if (raiseId(marks, id, exponent > kLeastExponent ? exponent : kLeastExponent) != 0) continue;
    const int place = takeNumber(counter);
    marks.data[(Offset)id * marks.stride + kMarkPlace] = place;
    rowIds.data[(Offset)place * rowIds.stride] = id;
  }
}

KERNEL takeCount(Work w, IdsOut count, IdsOut counter) {
  putId(w, count, 0, 0, idAt(counter, 0, 0));
  putId(w, counter, 0, 0, 0);
}

// The lanes share all the elements of a row's terms.
KERNEL addFixedPoint(Work w, IdsOutAny sums, Ids marks, InAny x, Ids starts, Ids ids, InAny weights,
                     int width, int precision) {
  const int end = idOr(starts, w.row + 1, w.row + 1);
  int k = idOr(starts, w.row, w.row) + w.first / width;
  for (int c = w.first % width; k < end; k += (c + w.step) / width, c = (c + w.step) % width) {
    const int id = idAt(ids, k, 0);
    const int exponent = id < 0 ? kInfiniteExponent : idAt(marks, id, kMarkExponent);
    if (exponent == kInfiniteExponent) continue;
    const float term = valueOr(weights, k, 1.0f) * at(x, w.row, c);
    const float perUnit = asFloat((254 - unitExponent(exponent, precision)) << 23);
    addToPair(sums, idAt(marks, id, kMarkPlace), 2 * c, (Offset)(term * perUnit));
  }
}

// Leaves the sums and the marks ready for the next batch.
KERNEL collectTotals(Work w, Out totals, IdsOut sums, IdsOutAny marks, Ids rowIds, int width,
                     int precision) {
  const int id = idAt(rowIds, w.row, 0);
  const int exponent = idAt(marks, id, kMarkExponent);
  const float unit =
      exponent == kInfiniteExponent ? INFINITY : asFloat(unitExponent(exponent, precision) << 23);
  for (int c = w.first; c < width; c += w.step) {
    const Offset low = (Offset)w.row * sums.stride + (Offset)(2 * c);
    const Offset sum = (Offset)sums.data[low + 1] * 0x100000000 + (Bits)sums.data[low];
    storeAlone(totals, w.row, c, (float)sum * unit);
    sums.data[low] = sums.data[low + 1] = 0;
  }
  syncLanes(w);
  putId(w, marks, id, kMarkExponent, 0);
}
