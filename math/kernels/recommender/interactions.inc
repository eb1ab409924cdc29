// Products of features with one another. A row of `fields` vectors holds them side by side, and a
// launch over such rows is as wide as one vector unless its kernel says otherwise.

// y = factor * a * b + plus; `plus` is optional.
KERNEL productPlus(Work w, Out y, In a, In b, In plus, float factor) {
  EACH_COLUMN(c) {
    const Real product = factor * load(a, w.row, c) * load(b, w.row, c);
    put(y, w.row, c, product + loadIf(present(plus), plus, w.row, c));
  }
}

// Vector f of y[row] = sparse row (row * fields + f) times the table. Without `starts` each sparse
// row is one id, and -1 gives zeros.
KERNEL sumEntriesByField(Work w, Out y, InAny table, Ids starts, Ids indices, InAny weights,
                         int fields) {
  const int first = w.row * fields;
  if (PREFETCHES && w.row + 1 < w.rows) {
    const int end = idOr(starts, first + 2 * fields, first + 2 * fields);
    for (int k = idOr(starts, first + fields, first + fields); k < end; ++k) {
      prefetchRow(table, idAt(indices, k, 0), w.columns, false);
    }
  }
  for (int r = first; r < first + fields; ++r) {
    const Floats part = fromColumn(y, (r - first) * w.columns);
    if (present(starts)) {
      const int begin = idAt(starts, r, 0);
      const int end = idAt(starts, r + 1, 0);
      EACH_COLUMN(c) { put(part, w.row, c, sumOfEntries(table, indices, weights, begin, end, c)); }
    } else {
      const int id = idAt(indices, r, 0);
      EACH_COLUMN(c) { put(part, w.row, c, loadIf(id >= 0, table, id, c)); }
    }
  }
}

// y[row * fields + f] = vector f of x[row]
KERNEL fieldsToRows(Work w, Out y, InAny x, int fields) {
  const Floats part = fromColumn(x, w.row % fields * w.columns);
  EACH_COLUMN(c) { put(y, w.row, c, load(part, w.row / fields, c)); }
}

// With v = an entry's weight times its row of the table:
//   sums = sum(v);  y = the sum of v . v' over all pairs = (|sums|^2 - sum(|v|^2)) / 2
KERNEL entryPairsForward(Work w, Out y, Out sums, InAny table, Ids starts, Ids indices,
                         InAny weights) {
  prefetchEntries(w, table, starts, indices);
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  Real total = 0.0f;
  EACH_COLUMN(c) {
    // Pairing each with those before it spares the subtraction, and the digits lost in it.
    Real sum = 0.0f;
    Real pairs = 0.0f;
    OVERLAPPED
    for (int k = begin; k < end; ++k) {
      const Real v = entryAt(table, indices, weights, k, c);
      pairs = pairs + sum * v;
      sum = sum + v;
    }
    store(sums, w.row, c, sum);
    total = total + inRow(c, pairs, 0.0f);
  }
  putOne(w, y, w.row, 0, sumLanes(w, total));
}

// What an entry with weight x gives to `own`, its row of the table. `slope` is x times dy.
FORMULA Real pairsGradient(float slope, float x, Real sum, Real own) {
  return slope * (sum - x * own);
}

// The gradient of table[ids[row]] from sparse row `row`, whose entries name rows of the batch.
KERNEL entryPairsBackward(Work w, Out dRows, InAny table, Ids ids, InAny sums, InAny dy, Ids starts,
                          Ids indices, InAny weights) {
  const int ahead = w.row + lookAhead(w);
  if (PREFETCHES && ahead < w.rows) prefetchRow(table, idAt(ids, ahead, 0), w.columns, false);
  const int id = idAt(ids, w.row, 0);
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  if (end - begin == 1) {  // as for most ids; the entry is then read once for all columns
    const int r = idAt(indices, begin, 0);
    const float x = valueOr(weights, begin, 1.0f);
    const float slope = x * at(dy, r, 0);
    EACH_COLUMN(c) {
      put(dRows, w.row, c, pairsGradient(slope, x, load(sums, r, c), load(table, id, c)));
    }
    return;
  }
  EACH_COLUMN(c) {
    const Real own = load(table, id, c);
    Real gradient = 0.0f;
    OVERLAPPED
    for (int k = begin; k < end; ++k) {
      const int r = idAt(indices, k, 0);
      const float x = valueOr(weights, k, 1.0f);
      gradient = gradient + pairsGradient(x * at(dy, r, 0), x, load(sums, r, c), own);
    }
    put(dRows, w.row, c, gradient);
  }
}

// As entryPairsForward, with the row's vectors as v.
KERNEL fieldPairsForward(Work w, Out y, Out sums, In x, int fields) {
  Real total = 0.0f;
  EACH_COLUMN(c) {
    Real sum = 0.0f;
    Real pairs = 0.0f;
    OVERLAPPED
    for (int f = 0; f < fields; ++f) {
      const Real v = load(fromColumn(x, f * w.columns), w.row, c);
      pairs = pairs + sum * v;
      sum = sum + v;
    }
    store(sums, w.row, c, sum);
    total = total + inRow(c, pairs, 0.0f);
  }
  putOne(w, y, w.row, 0, sumLanes(w, total));
}

KERNEL fieldPairsBackward(Work w, Out dx, In x, In sums, In dy, int fields) {
  const float slope = at(dy, w.row, 0);
  EACH_COLUMN(c) {
    const Real sum = load(sums, w.row, c);
    for (int f = 0; f < fields; ++f) {
      const Real v = load(fromColumn(x, f * w.columns), w.row, c);
      put(fromColumn(dx, f * w.columns), w.row, c, slope * (sum - v));
    }
  }
}

// y[row][k * fields + f] = x[row][f * width + k]
KERNEL transposeFields(Work w, Out y, In x, int fields, int width) {
  for (int f = w.first; f < fields; f += w.step) {
    for (int k = 0; k < width; ++k) {
      storeAlone(y, w.row, k * fields + f, at(x, w.row, f * width + k));
    }
  }
}

FORMULA int pairsBefore(int field) { return field * (field - 1) / 2; }

// y = vector . each of the first w.end vectors of `transposed`
FORMULA void putDotsWith(Work w, Floats y, Floats vector, Floats transposed, int width) {
  EACH_COLUMN(c) {
    Real even = 0.0f;
    Real odd = 0.0f;
    int k = 0;
    for (; k + 2 <= width; k += 2) {
      const Floats pair = fromColumn(transposed, k * w.columns);
      even = even + at(vector, w.row, k) * load(pair, w.row, c);
      odd = odd + at(vector, w.row, k + 1) * load(fromColumn(pair, w.columns), w.row, c);
    }
    if (k < width) {
      even = even + at(vector, w.row, k) * load(fromColumn(transposed, k * w.columns), w.row, c);
    }
    put(y, w.row, c, even + odd);
  }
}

// y[row][pairsBefore(i) + j] = vector i . vector j, for j < i. The launch has a column for each
// field, and `transposed` is transposeFields of x.
KERNEL fieldDotsForward(Work w, Out y, In x, In transposed, int width) {
  for (int i = 1; i < w.columns; ++i) {
    Work earlier = w;
    earlier.end = i < w.end ? i : w.end;
    putDotsWith(earlier, fromColumn(y, pairsBefore(i)), fromColumn(x, i * width), transposed,
                width);
  }
}

// The same, for vectors so wide that summing each pair's lanes costs less than transposing.
KERNEL wideFieldDotsForward(Work w, Out y, In x, int fields) {
  for (int i = 1; i < fields; ++i) {
    const Floats own = fromColumn(x, i * w.columns);
    for (int j = 0; j < i; ++j) {
      putOne(w, y, w.row, pairsBefore(i) + j, dotOfRows(w, own, fromColumn(x, j * w.columns)));
    }
  }
}

// The gradient of the dot product of vectors i and j, or 0 if they are the same.
FORMULA float slopeOfPair(Work w, Floats dy, int i, int j) {
  return i == j ? 0.0f : at(dy, w.row, i > j ? pairsBefore(i) + j : pairsBefore(j) + i);
}

typedef struct {  // NOLINT(modernize-use-using): also OpenCL C
  Real a, b, c, d;
} FourSums;

FORMULA FourSums plusMultiples(FourSums sums, Real v, float a, float b, float c, float d) {
  const FourSums more = {sums.a + a * v, sums.b + b * v, sums.c + c * v, sums.d + d * v};
  return more;
}

// Four vectors' gradients at a time share their loads, and do not wait for one another.
KERNEL fieldDotsBackward(Work w, Out dx, In x, In dy, int fields) {
  for (int i0 = 0; i0 < fields; i0 += 4) {
    const int i3 = i0 + 3 < fields ? i0 + 3 : fields - 1;
    const int i1 = i0 < i3 ? i0 + 1 : i3;
    const int i2 = i1 < i3 ? i1 + 1 : i3;
    EACH_COLUMN(c) {
      FourSums sums = {0.0f, 0.0f, 0.0f, 0.0f};
      for (int j = 0; j < i0; ++j) {
        const Floats pairs = fromColumn(dy, j);
        sums = plusMultiples(sums, load(fromColumn(x, j * w.columns), w.row, c),
                             at(pairs, w.row, pairsBefore(i0)), at(pairs, w.row, pairsBefore(i1)),
                             at(pairs, w.row, pairsBefore(i2)), at(pairs, w.row, pairsBefore(i3)));
      }
      for (int j = i0; j <= i3; ++j) {
        sums = plusMultiples(sums, load(fromColumn(x, j * w.columns), w.row, c),
                             slopeOfPair(w, dy, i0, j), slopeOfPair(w, dy, i1, j),
                             slopeOfPair(w, dy, i2, j), slopeOfPair(w, dy, i3, j));
      }
      for (int j = i3 + 1, before = pairsBefore(j); j < fields; before += j++) {
        const Floats pairs = fromColumn(dy, before);
        sums =
            plusMultiples(sums, load(fromColumn(x, j * w.columns), w.row, c), at(pairs, w.row, i0),
                          at(pairs, w.row, i1), at(pairs, w.row, i2), at(pairs, w.row, i3));
      }
      put(fromColumn(dx, i0 * w.columns), w.row, c, sums.a);
      if (i1 > i0) put(fromColumn(dx, i1 * w.columns), w.row, c, sums.b);
      if (i2 > i1) put(fromColumn(dx, i2 * w.columns), w.row, c, sums.c);
      if (i3 > i2) put(fromColumn(dx, i3 * w.columns), w.row, c, sums.d);
    }
  }
}
