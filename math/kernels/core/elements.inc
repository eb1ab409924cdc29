// Kernels in which each element of the result is worked out on its own.

KERNEL multiplyElements(Work w, Out y, In a, In b, float scale) {
  EACH_COLUMN(c) { put(y, w.row, c, scale * load(a, w.row, c) * load(b, w.row, c)); }
}

// y = weight * a + (1 - weight) * b. An absent side counts as zeros.
KERNEL blendRows(Work w, Out y, In a, In b, In weights) {
  const float weight = at(weights, w.row, 0);
  EACH_COLUMN(c) {
    Real sum = 0.0f;
    if (present(a)) sum = weight * load(a, w.row, c);
    if (present(b)) sum = sum + (1.0f - weight) * load(b, w.row, c);
    put(y, w.row, c, sum);
  }
}

KERNEL clipForward(Work w, Out y, In x, float low, float high) {
  EACH_COLUMN(c) { put(y, w.row, c, clampTo(load(x, w.row, c), low, high)); }
}

KERNEL clipBackward(Work w, Out dx, In dy, In x, float low, float high) {
  EACH_COLUMN(c) {
    const Real value = load(x, w.row, c);
    put(dx, w.row, c, choose(clampTo(value, low, high) == value, load(dy, w.row, c), 0.0f));
  }
}

// y = g where x > 0, and slopes * g elsewhere
KERNEL scaleWhereNegative(Work w, Out y, In g, In x, In slopes) {
  EACH_COLUMN(c) {
    put(y, w.row, c,
        load(g, w.row, c) * choose(load(x, w.row, c) > 0.0f, 1.0f, load(slopes, w.row, c)));
  }
}

// y = (x - centres) * factors. The centres are optional.
KERNEL standardize(Work w, Out y, In x, In centres, In factors) {
  EACH_COLUMN(c) {
    Real value = load(x, w.row, c);
    if (present(centres)) value = value - load(centres, w.row, c);
    put(y, w.row, c, value * load(factors, w.row, c));
  }
}

// y = x in the rows whose id is `chosen`, and zeros in the others.
KERNEL copyIfChosen(Work w, Out y, In x, Ids ids, int chosen) {
  if (idAt(ids, w.row, 0) == chosen) {
    EACH_COLUMN(c) { put(y, w.row, c, load(x, w.row, c)); }
  } else if (!y.adds) {
    EACH_COLUMN(c) { store(y, w.row, c, 0.0f); }
  }
}

// As C's pow: a negative x has only whole powers.
FORMULA Real raised(Real x, float exponent) {
  if (exponent == 0.0f) return 1.0f;
  const int whole = fabs(exponent) < 0x1p24f ? (int)exponent : 0;
  const bool isWhole = (float)whole == exponent || fabs(exponent) >= 0x1p24f;
  const float ofNegative = !isWhole ? INFINITY - INFINITY : (whole & 1) != 0 ? -1.0f : 1.0f;
  return expOf(exponent * logOf(absOf(x))) * choose(x < 0.0f, ofNegative, 1.0f);
}

KERNEL powerForward(Work w, Out y, In x, In exponents) {
  const float exponent = at(exponents, w.row, 0);
  EACH_COLUMN(c) { put(y, w.row, c, raised(load(x, w.row, c), exponent)); }
}

KERNEL powerBackward(Work w, Out dx, In dy, In x, In exponents) {
  const float exponent = at(exponents, w.row, 0);
  const float lower = exponent == 0.0f ? 0.0f : exponent - 1.0f;
  EACH_COLUMN(c) {
    put(dx, w.row, c, exponent * load(dy, w.row, c) * raised(load(x, w.row, c), lower));
  }
}

// y = dDistance * (a - b) / distance, and 0 at distance 0.
KERNEL distanceBackward(Work w, Out y, In a, In b, In distances, In dDistances) {
  const float distance = at(distances, w.row, 0);
  const float factor = distance == 0.0f ? 0.0f : at(dDistances, w.row, 0) / distance;
  EACH_COLUMN(c) { put(y, w.row, c, factor * (load(a, w.row, c) - load(b, w.row, c))); }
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
