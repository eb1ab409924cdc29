// Products of a row with blocks of another. Block k of a row starts at its column k * spacing,
// and is as wide as the launch.

// y's block k = factors[k] * x. Launched over x.
KERNEL outerProduct(Work w, Out y, In factors, In x, int count) {
  for (int k = 0; k < count; ++k) {
    const float factor = at(factors, w.row, k);
    EACH_COLUMN(c) { put(fromColumn(y, k * w.columns), w.row, c, factor * load(x, w.row, c)); }
  }
}

FORMULA float sumOfRow(Work w, Floats x) {
  Real sum = 0.0f;
  EACH_COLUMN(c) { sum = sum + inRow(c, load(x, w.row, c), 0.0f); }
  return sumLanes(w, sum);
}

// y[k] = x . block k, or the block's sum if x is absent. Launched over a block.
KERNEL dotBlocks(Work w, Out y, In x, In blocks, int count, int spacing) {
  for (int k = 0; k < count; ++k) {
    const Floats block = fromColumn(blocks, k * spacing);
    Real sum = 0.0f;
    EACH_COLUMN(c) {
      const Real element = load(block, w.row, c);
      sum = sum + inRow(c, present(x) ? load(x, w.row, c) * element : element, 0.0f);
    }
    putOne(w, y, w.row, k, sumLanes(w, sum));
  }
}

FORMULA Real weightedBlock(Work w, Floats weights, Floats blocks, int k, int spacing, Column c) {
  const Real block = load(fromColumn(blocks, k * spacing), w.row, c);
  return present(weights) ? at(weights, w.row, k) * block : block;
}

// y = the sum of weights[k] * block k, with the blocks counted from column `origin`. The weights
// are optional.
KERNEL combineBlocks(Work w, Out y, In weights, In blocks, int count, int origin, int spacing) {
  const Floats from = fromColumn(blocks, origin);
  EACH_COLUMN(c) {
    Real even = 0.0f;
    Real odd = 0.0f;
    int k = 0;
    OVERLAPPED
    for (; k + 2 <= count; k += 2) {
      even = even + weightedBlock(w, weights, from, k, spacing, c);
      odd = odd + weightedBlock(w, weights, from, k + 1, spacing, c);
    }
    if (k < count) even = even + weightedBlock(w, weights, from, k, spacing, c);
    put(y, w.row, c, even + odd);
  }
}

FORMULA float inverseOrZero(float x) { return x == 0.0f ? 0.0f : 1.0f / x; }

// cosineForward of a with each block of b; `terms` has three columns for each. Launched over a.
KERNEL cosinesForward(Work w, Out y, Out terms, In a, In b, int count, float scale) {
  const float inverseA = inverseOrZero(sqrt(dotOfRows(w, a, a)));
  for (int k = 0; k < count; ++k) {
    const Floats block = fromColumn(b, k * w.columns);
    const float inverseB = inverseOrZero(sqrt(dotOfRows(w, block, block)));
    const float cosine = dotOfRows(w, a, block) * inverseA * inverseB;
    putOne(w, y, w.row, k, scale * cosine);
    putOne(w, terms, w.row, 3 * k, cosine);
    putOne(w, terms, w.row, 3 * k + 1, inverseA);
    putOne(w, terms, w.row, 3 * k + 2, inverseB);
  }
}

// The gradient of a (side 0), or of all of b (side 1). Launched over a.
KERNEL cosinesBackward(Work w, Out dOwn, In a, In b, In terms, In dy, int count, int side,
                       float scale) {
  Out part = dOwn;
  In block = b;
  In ownTerms = terms;
  In gradient = dy;
  for (int k = 0; k < count; ++k) {
    cosineBackward(w, part, side == 0 ? a : block, side == 0 ? block : a, ownTerms, gradient, side,
                   scale);
    if (side == 0) {
      part.adds = 1;
    } else {
      part.data += w.columns;
    }
    block.data += w.columns;
    ownTerms.data += 3;
    gradient.data += 1;
  }
}

// y[e] = a[aRows[e]] . b[bRows[e]] + bias[bRows[e]], or 0 if the rows are -1. The bias is an
// optional column. Launched over the entries, as wide as a and b.
KERNEL dotPairs(Work w, Out y, InAny a, Ids aRows, InAny b, Ids bRows, InAny bias) {
  const int ahead = w.row + lookAhead(w);
  if (PREFETCHES && ahead < w.rows) {
    prefetchRow(b, idAt(bRows, ahead, 0), w.columns, false);
    if (present(bias)) prefetchRow(bias, idAt(bRows, ahead, 0), 1, false);
  }
  const int left = idAt(aRows, w.row, 0);
  const int right = idAt(bRows, w.row, 0);
  if (right < 0) w.end = 0;
  Real sum = 0.0f;
  EACH_COLUMN(c) { sum = sum + inRow(c, load(a, left, c) * load(b, right, c), 0.0f); }
  putOne(w, y, w.row, 0, sumLanes(w, sum) + (right < 0 ? 0.0f : valueOr(bias, right, 0.0f)));
}

// y = sparse * source, as sumEntries gives it, but one panel of four blocks after another: a panel
// of the source stays in the cache, and each entry is read once for all four. Launched over a
// block, with `lines` rows for each panel.
KERNEL sumEntriesByPanel(Work w, OutAny y, InAny source, Ids starts, Ids indices, InAny weights,
                         int lines) {
  const int line = w.row % lines;
  const int panel = w.row / lines * 4 * w.columns;
  const int begin = idAt(starts, line, 0);
  const int end = idAt(starts, line + 1, 0);
  EACH_COLUMN(c) {
    Real first = 0.0f;
    Real second = 0.0f;
    Real third = 0.0f;
    Real fourth = 0.0f;
    for (int k = begin; k < end; ++k) {
      const int row = idAt(indices, k, 0);
      const float weight = at(weights, k, 0);
      first = first + weight * load(fromColumn(source, panel), row, c);
      second = second + weight * load(fromColumn(source, panel + w.columns), row, c);
      third = third + weight * load(fromColumn(source, panel + 2 * w.columns), row, c);
      fourth = fourth + weight * load(fromColumn(source, panel + 3 * w.columns), row, c);
    }
    put(fromColumn(y, panel), line, c, first);
    put(fromColumn(y, panel + w.columns), line, c, second);
    put(fromColumn(y, panel + 2 * w.columns), line, c, third);
    put(fromColumn(y, panel + 3 * w.columns), line, c, fourth);
  }
}
