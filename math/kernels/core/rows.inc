// Kernels that look at a whole row.

// y = g . (a - b)
KERNEL dotDifference(Work w, Out y, In g, In a, In b) {
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    sum = sum + inRow(c, load(g, w.row, c) * (load(a, w.row, c) - load(b, w.row, c)), 0.0f);
  }
  putOne(w, y, w.row, 0, sumLanes(w, sum));
}

// y = kept = |a - b|
KERNEL distanceForward(Work w, Out y, Out kept, In a, In b) {
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real difference = inRow(c, load(a, w.row, c) - load(b, w.row, c), 0.0f);
    sum = sum + difference * difference;
  }
  const float distance = sqrt(sumLanes(w, sum));
  putOne(w, y, w.row, 0, distance);
  putOne(w, kept, w.row, 0, distance);
}

// The gradient of powerForward's exponent. An x of 0 adds nothing.
KERNEL exponentBackward(Work w, Out dExponent, In dy, In x, In exponents) {
  const float exponent = at(exponents, w.row, 0);
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real base = load(x, w.row, c);
    const Real logarithm = logOf(base);
    const Real term = load(dy, w.row, c) * expOf(exponent * logarithm) * logarithm;
    sum = sum + inRow(c, choose(base == 0.0f, 0.0f, term), 0.0f);
  }
  putOne(w, dExponent, w.row, 0, sumLanes(w, sum));
}

// y = x / size, or zeros if that is 0. The size is x's length if `byLength`, else its sum.
KERNEL normalizeForward(Work w, Out y, Out sizes, In x, int byLength) {
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real value = inRow(c, load(x, w.row, c), 0.0f);
    sum = sum + (byLength ? value * value : value);
  }
  const float total = sumLanes(w, sum);
  const float size = byLength ? sqrt(total) : total;
  const float inverse = inverseOrZero(size);
  EACH_COLUMN(c) { put(y, w.row, c, inverse * load(x, w.row, c)); }
  putOne(w, sizes, w.row, 0, size);
}

// `dots` holds dy . x.
KERNEL normalizeBackward(Work w, Out dx, In dy, In x, In sizes, In dots, int byLength) {
  const float inverse = inverseOrZero(at(sizes, w.row, 0));
  const float along = at(dots, w.row, 0) * inverse;
  EACH_COLUMN(c) {
    Real sizeSlope = 1.0f;
    if (byLength) sizeSlope = inverse * load(x, w.row, c);
    put(dx, w.row, c, inverse * (load(dy, w.row, c) - along * sizeSlope));
  }
}

// y = how many of x are at most `low` or at least `high`.
KERNEL countOutside(Work w, Out y, In x, float low, float high) {
  Real count = 0.0f;
  EACH_COLUMN(c) {
    const Real value = load(x, w.row, c);
    const Real isInside = oneIfAbove(value, low) * oneIfAbove(-value, -high);
    count = count + inRow(c, choose(value == value, 1.0f - isInside, 0.0f), 0.0f);
  }
  putOne(w, y, w.row, 0, sumLanes(w, count));
}

// x where it ranks below the score `last` of column `lastColumn`, else minus infinity.
FORMULA Real ifRankedBelow(Real x, Column c, float last, int lastColumn) {
  const Real ofTie = choose(isBefore(c, lastColumn + 1), -INFINITY, x);
  return inRow(c, choose(x < last, x, choose(x == last, ofTie, -INFINITY)), -INFINITY);
}

// A score that at least four of those ranked below `last` reach, or minus infinity: the fourth
// highest of the lanes' own maxima.
FORMULA float barForFour(Work w, Floats x, float last, int lastColumn) {
  Real highest = -INFINITY;
  EACH_COLUMN(c) {
    const Real value = load(x, w.row, c);
    const Real score =
        lastColumn < 0 ? inRow(c, value, -INFINITY) : ifRankedBelow(value, c, last, lastColumn);
    highest = atLeast(highest, score);
  }
  for (int i = 0; i < 3; ++i) highest = choose(highest == maxLanes(w, highest), -INFINITY, highest);
  return maxLanes(w, highest);
}

// The columns of the `count` highest of x, best first, as argMax finds one. They are found four at
// a time: each lane keeps its own best four in order, and few scores pass the bar to be tried.
// `liveColumns` is optional. Launched over x.
KERNEL bestColumns(Work w, IdsOut y, In x, Ids liveColumns, int count) {
  w = cutRun(w, idOr(liveColumns, 0, w.columns) - w.first);
  const float none = -(float)(w.columns - 1);
  const Real lowest = -INFINITY;
  const Real nowhere = none;
  float last = INFINITY;
  int lastColumn = -1;
  for (int found = 0; found < count; found += 4) {
    const Real bar = barForFour(w, x, last, lastColumn);
    Real best[4] = {lowest, lowest, lowest, lowest};
    Real places[4] = {nowhere, nowhere, nowhere, nowhere};  // negated: a maximum finds the earliest
    EACH_COLUMN(c) {
      const Real value = load(x, w.row, c);
      if (!anyOf(atMost(value, bar) == bar)) continue;
      const Real score = ifRankedBelow(value, c, last, lastColumn);
      const Real place = -columnNumber(c);
      for (int i = 3; i > 0; --i) {
        places[i] =
            choose(score > best[i - 1], places[i - 1], choose(score > best[i], place, places[i]));
        best[i] = atLeast(best[i], atMost(score, best[i - 1]));
      }
      places[0] = choose(score > best[0], place, places[0]);
      best[0] = atLeast(best[0], score);
    }
    for (int k = found; k < found + 4 && k < count; ++k) {
      last = maxLanes(w, best[0]);
      const float winner = maxLanes(w, choose(best[0] == last, places[0], none));
      lastColumn = (int)-winner;
      putId(w, y, w.row, k, lastColumn);
      const Real head = places[0];
      for (int i = 0; i < 3; ++i) {
        best[i] = choose(head == winner, best[i + 1], best[i]);
        places[i] = choose(head == winner, places[i + 1], places[i]);
      }
    }
  }
}

// The first column at which x's running sum passes a uniform number, or else the last column.
// Whole stretches in which it cannot are stepped over. Launched over x.
KERNEL sampleColumn(Work w, IdsOut y, In x, Ids clock, Ids rowNumbers, Ids liveColumns, int salt) {
  const int stretch = 256;
  const int columns = idOr(liveColumns, 0, w.columns);
  const Bits stream = scramble((Bits)idAt(clock, 0, kClockRandom) + scramble((Bits)salt));
  const float target = uniformOne(stream, idOr(rowNumbers, w.row, w.row));
  float reached = 0.0f;
  int found = -1;
  for (int begin = 0; begin < columns; begin += stretch) {
    const int length = columns - begin < stretch ? columns - begin : stretch;
    w.end = found < 0 ? length : 0;
    Real sum = 0.0f;
    Real positive = 0.0f;
    EACH_COLUMN(c) {
      const Real value = inRow(c, load(fromColumn(x, begin), w.row, c), 0.0f);
      sum = sum + value;
      positive = positive + atLeast(value, 0.0f);
    }
    const float total = sumLanes(w, sum);
    const bool mayPass = reached + sumLanes(w, positive) > target;
    if (!mayPass) reached += total;
    for (int j = begin; mayPass && found < 0 && j < begin + length; ++j) {
      reached += at(x, w.row, j);
      if (reached > target) found = j;
    }
  }
  putId(w, y, w.row, 0, found < 0 ? columns - 1 : found);
}
