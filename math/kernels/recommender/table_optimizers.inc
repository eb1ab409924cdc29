// Updates that suit large tables. See ../optimizers.inc.

// FTRL-Proximal (McMahan et al., 2013), with rho as L1 and epsilon as beta. In place of its z,
// `second` is the part of z that L1 holds back. So the value is part of the state, and a loaded
// model or a changing rate moves it no more than a gradient does.
FORMULA Element ftrlRule(Update u, Element e, Real g) {
  e.first = e.first + g * g;
  const Real s = u.rate / (sqrtOf(e.first) + (u.epsilon + u.rate * u.l2));
  const Real held = choose(e.x > 0.0f, u.rho, choose(e.x < 0.0f, -u.rho, e.second)) - g;
  const Real moved = e.x + s * held;
  e.second = clampTo(choose(e.x == 0.0f, held, moved / s), -u.rho, u.rho);
  e.x = moved - choose(absOf(moved) > s * u.rho, s * e.second, moved);
  return e;
}

UPDATE_KERNEL(ftrl, 2, kClockRate)

FORMULA Real gradientOfRow(Floats gradient, Ints starts, Ints indices, Floats weights, int begin,
                           int end, int row, Column c) {
  return present(starts) ? sumOfEntries(gradient, indices, weights, begin, end, c)
                         : load(gradient, row, c);
}

// AdaGrad in which `first` has one column: the sum of the row's mean squared gradients.
KERNEL rowwiseAdagradStep(UPDATE_PARAMETERS) {
  START_UPDATE(kClockRate);
  (void)second;
  (void)scale;
  prefetchForUpdate(w, first, rowIds);
  const float before = at(first, row, 0);
  Real squares = 0.0f;
  EACH_COLUMN(c) {
    const Real raw = gradientOfRow(gradient, starts, indices, weights, begin, end, w.row, c);
    const Real g = maskAndClip(raw, mask, row, c, clip);
    squares = squares + inRow(c, g * g, 0.0f);
  }
  const float after = before + sumLanes(w, squares) / (float)w.columns;
  putOne(w, first, row, 0, after);
  const float rowScale = 1.0f / sqrt(after + u.epsilon);
  EACH_COLUMN(c) {
    const Real g = gradientOfRow(gradient, starts, indices, weights, begin, end, w.row, c);
    const Element old = {load(value, row, c), loadIf(present(velocity), velocity, row, c), 0.0f,
                         0.0f, 1.0f};
    const Element e = scaledStep(u, old, maskAndClip(g, mask, row, c, clip), rowScale);
    store(value, row, c, e.x);
    if (present(velocity)) store(velocity, row, c, e.velocity);
  }
}

// `shrink` at the scale that follows from rowwiseAdagradStep's sums: 0 until a row has a gradient.
KERNEL rowwiseShrink(Work w, OutAny value, InAny sums, Ids rowIds, Ids elapsed, Ids clock,
                     float rateFactor, float l1, float l2, float epsilon) {
  const int row = idOr(rowIds, w.row, w.row);
  const float sum = at(sums, row, 0);
  const float s =
      sum == 0.0f ? 0.0f : rateOwed(w, elapsed, clock, rateFactor) / sqrt(sum + epsilon);
  EACH_COLUMN(c) { store(value, row, c, shrunk(load(value, row, c), s, l1, l2)); }
}
