// Sums along rows and down columns.

FORMULA float dotOfRows(Work w, Floats a, Floats b) {
  Real sum = 0.0f;
  EACH_COLUMN(c) { sum = sum + inRow(c, load(a, w.row, c) * load(b, w.row, c), 0.0f); }
  return sumLanes(w, sum);
}

KERNEL dotRows(Work w, Out y, In a, In b) { putOne(w, y, w.row, 0, dotOfRows(w, a, b)); }

// y[row] = weights[row] * sum(x[row]); the weights are optional.
KERNEL sumColumns(Work w, Out y, In x, In weights) {
  Real sum = 0.0f;
  EACH_COLUMN(c) { sum = sum + inRow(c, load(x, w.row, c), 0.0f); }
  putOne(w, y, w.row, 0, valueOr(weights, w.row, 1.0f) * sumLanes(w, sum));
}

// y[b] = the sum of x's rows from b * length to (b + 1) * length - 1, as far as they are live.
// `liveRows` is absent if all `rows` are.
KERNEL sumRowBlocks(Work w, Out y, InAny x, Ids liveRows, int rows, int length) {
  const int live = idOr(liveRows, 0, rows);
  const int begin = w.row * length;
  const int end = begin + length < live ? begin + length : live;
  EACH_COLUMN(c) {
    Real sum = 0.0f;
    int r = begin;
    OVERLAPPED
    for (; r + 8 <= end; r += 8) {
      sum = sum +
            (((load(x, r, c) + load(x, r + 1, c)) + (load(x, r + 2, c) + load(x, r + 3, c))) +
             ((load(x, r + 4, c) + load(x, r + 5, c)) + (load(x, r + 6, c) + load(x, r + 7, c))));
    }
    for (; r < end; ++r) sum = sum + load(x, r, c);
    put(y, w.row, c, sum);
  }
}

// y = scale * cos(a, b), and 0 if either is all zeros. terms[row] = {cos, 1/|a|, 1/|b|}.
KERNEL cosineForward(Work w, Out y, Out terms, In a, In b, float scale) {
  Real ab = 0.0f;
  Real aa = 0.0f;
  Real bb = 0.0f;
  EACH_COLUMN(c) {
    const Real left = inRow(c, load(a, w.row, c), 0.0f);
    const Real right = inRow(c, load(b, w.row, c), 0.0f);
    ab = ab + left * right;
    aa = aa + left * left;
    bb = bb + right * right;
  }
  const float lengthA = sqrt(sumLanes(w, aa));
  const float lengthB = sqrt(sumLanes(w, bb));
  const float inverseA = lengthA == 0.0f ? 0.0f : 1.0f / lengthA;
  const float inverseB = lengthB == 0.0f ? 0.0f : 1.0f / lengthB;
  const float cosine = sumLanes(w, ab) * inverseA * inverseB;
  putOne(w, y, w.row, 0, scale * cosine);
  putOne(w, terms, w.row, 0, cosine);
  putOne(w, terms, w.row, 1, inverseA);
  putOne(w, terms, w.row, 2, inverseB);
}

// The gradient of `own`, which is cosineForward's a (side 0) or b (side 1).
KERNEL cosineBackward(Work w, Out dOwn, In own, In other, In terms, In dy, int side, float scale) {
  const float inverseOwn = at(terms, w.row, 1 + side);
  const float common = scale * at(dy, w.row, 0) * inverseOwn;
  const float towardsOther = common * at(terms, w.row, 2 - side);
  const float awayFromOwn = common * at(terms, w.row, 0) * inverseOwn;
  EACH_COLUMN(c) {
    put(dOwn, w.row, c, towardsOther * load(other, w.row, c) - awayFromOwn * load(own, w.row, c));
  }
}

// The first column that holds the row's maximum. Exact for rows of up to 2^24 columns.
KERNEL argMax(Work w, IdsOut y, In x) {
  Real highest = -INFINITY;
  EACH_COLUMN(c) { highest = atLeast(highest, inRow(c, load(x, w.row, c), -INFINITY)); }
  const float top = maxLanes(w, highest);
  const float none = -(float)(w.columns - 1);
  Real earliest = none;  // negated, so that the maximum finds it
  EACH_COLUMN(c) {
    const Real candidate = choose(load(x, w.row, c) == top, -columnNumber(c), none);
    earliest = atLeast(earliest, inRow(c, candidate, none));
  }
  putId(w, y, w.row, 0, (int)-maxLanes(w, earliest));
}
