// Connectionist temporal classification, a sequence to a row of the launch, whose columns are only
// an estimate. A label of n ids has S = 2n + 1 states, with a blank at each even one.
//
// A sequence of T steps has a block of `cells`: two spare cells, then rows of S, then two more, so
// that a row can be read two places to either side. Its rows are:
//   0                 0 if a state can be entered from two places before, and else CTC_NEVER
//   1 to T            ln of the sum over paths to each state, less a constant; later its posterior
//   T + 1 to 2T       the same before the step's own probability

#define CTC_NEVER (-1e30f)

KERNEL ctcBlocks(Work w, IdsOutAny blockStarts, IdsOutAny cellCount, Ids starts, Ids labelStarts,
                 Ids spanCount) {
  int cells = 0;
  for (int s = 0; s < idAt(spanCount, 0, 0); ++s) {
    putId(w, blockStarts, s, 0, cells);
    cells += (2 * spanLength(starts, s) + 1) * (2 * spanLength(labelStarts, s) + 1) + 4;
  }
  putId(w, cellCount, 0, 0, cells);
}

FORMULA Floats ctcBlockOf(Floats cells, Ints blockStarts, Ints labelStarts, int span) {
  Floats block = fromColumn(cells, idAt(blockStarts, span, 0) + 2);
  block.stride = 2 * spanLength(labelStarts, span) + 1;
  return block;
}

// The sequence's steps, or 0 if no path fits into them.
FORMULA int ctcUsableSteps(Ints starts, Ints labelStarts, Ints labels, int span) {
  int needed = spanLength(labelStarts, span);
  for (int k = idAt(labelStarts, span, 0) + 1; k < idAt(labelStarts, span + 1, 0); ++k) {
    needed += idAt(labels, k, 0) == idAt(labels, k - 1, 0) ? 1 : 0;
  }
  return spanLength(starts, span) >= needed ? spanLength(starts, span) : 0;
}

FORMULA float ctcProbability(Floats p, int row, int column) {
  return at(p, row, column) < 1e-37f ? 1e-37f : at(p, row, column);
}

// ln of the sum over the two states in which a path may end.
FORMULA float ctcEnding(Floats block, int steps) {
  if (steps == 0) return 0.0f;
  const float a = at(block, steps, block.stride - 1);
  const float b = block.stride > 1 ? at(block, steps, block.stride - 2) : CTC_NEVER;
  const float top = a > b ? a : b;
  return top + log(exp(a - top) + exp(b - top));
}

FORMULA Real ctcArrivals(Floats block, int row, Column c) {
  const Real same = load(block, row, c);
  const Real next = choose(isBefore(c, 1), CTC_NEVER, load(fromColumn(block, -1), row, c));
  const Real skip =
      choose(load(block, 0, c) < 0.0f, CTC_NEVER, load(fromColumn(block, -2), row, c));
  // The greatest of the three needs no exponential.
  const Real greater = atLeast(next, skip);
  const Real top = atLeast(same, greater);
  return top + logOf(1.0f + expOf(atMost(same, greater) - top) + expOf(atMost(next, skip) - top));
}

// y = -ln of the sum over the paths that collapse to the label, or 0 if there are none.
KERNEL ctcForward(Work w, Out y, OutAny cells, InAny p, Ids starts, Ids labelStarts, Ids labels,
                  Ids blockStarts, int blank) {
  const Floats block = ctcBlockOf(cells, blockStarts, labelStarts, w.row);
  const int steps = ctcUsableSteps(starts, labelStarts, labels, w.row);
  const int begin = idAt(starts, w.row, 0);
  w.end = block.stride;
  for (int s = w.first; s < w.end; s += w.step) {
    const int k = idAt(labelStarts, w.row, 0) + s / 2;
    const int id = s % 2 == 0 ? blank : idAt(labels, k, 0);
    const bool skips = s % 2 == 1 && s > 1 && id != idAt(labels, k - 1, 0);
    storeAlone(block, 0, s, skips ? 0.0f : CTC_NEVER);
    for (int t = 0; t < steps; ++t) storeAlone(block, 1 + t, s, ctcProbability(p, begin + t, id));
  }
  float removed = 0.0f;
  float top = 0.0f;  // of the step before; taking it off keeps a long sequence precise
  for (int t = 1; t <= steps; ++t) {
    Real highest = CTC_NEVER;
    EACH_COLUMN(c) {
      const Real arrivals =
          t == 1 ? choose(isBefore(c, 2), 0.0f, CTC_NEVER) : ctcArrivals(block, t - 1, c);
      const Real paths = arrivals - top + logOf(load(block, t, c));
      store(block, steps + t, c, arrivals);
      store(block, t, c, paths);
      highest = atLeast(highest, inRow(c, paths, CTC_NEVER));
    }
    removed += top;
    top = maxLanes(w, highest);
    syncLanes(w);
  }
  putOne(w, y, w.row, 0, 0.0f - (removed + ctcEnding(block, steps)));
}

// What the posterior of the state `ahead` places on, at the next step, owes to this one.
FORMULA Real ctcShare(Floats block, int t, int steps, int ahead, Real paths, Column c) {
  const Floats later = fromColumn(block, ahead);
  const Real share = load(later, t + 1, c) * expOf(paths - load(later, steps + t + 1, c));
  return choose(isBefore(c, block.stride - ahead), share, 0.0f);
}

// Leaves each state's posterior in its cell, and in `factors` what the gradient is scaled by.
KERNEL ctcBackward(Work w, Out factors, OutAny cells, Ids starts, Ids labelStarts, Ids labels,
                   Ids blockStarts, float coefficient, int dividesBySteps) {
  const Floats block = ctcBlockOf(cells, blockStarts, labelStarts, w.row);
  const int steps = ctcUsableSteps(starts, labelStarts, labels, w.row);
  const float ending = ctcEnding(block, steps);
  w.end = block.stride;
  float total = 1.0f;  // of the step after; dividing by it stops rounding from building up
  syncLanes(w);
  for (int t = steps; t >= 1; --t) {
    Real sum = 0.0f;
    EACH_COLUMN(c) {
      const Real paths = load(block, t, c);
      Real posterior = 0.0f;
      if (t == steps) {
        posterior = choose(isBefore(c, w.end - 2), 0.0f, expOf(paths - ending));
      } else {
        const Real skipping = paths + load(fromColumn(block, 2), 0, c);
        posterior = ctcShare(block, t, steps, 0, paths, c) +
                    ctcShare(block, t, steps, 1, paths, c) +
                    ctcShare(block, t, steps, 2, skipping, c);
      }
      store(block, t, c, posterior / total);
      sum = sum + inRow(c, posterior / total, 0.0f);
    }
    total = sumLanes(w, sum);
    syncLanes(w);
  }
  const float factor = dividesBySteps != 0 ? coefficient / (float)steps : coefficient;
  putOne(w, factors, w.row, 0, steps > 0 ? factor : 0.0f);
}

// Adds to the gradient of the probabilities. Launched over one column of them.
KERNEL ctcGradient(Work w, Out dp, In p, InAny cells, InAny factors, Ids spanOf, Ids starts,
                   Ids labelStarts, Ids labels, Ids blockStarts, int blank) {
  const int span = idAt(spanOf, w.row, 0);
  const float factor = at(factors, span, 0);
  if (factor == 0.0f) return;
  const Floats block = ctcBlockOf(cells, blockStarts, labelStarts, span);
  const int t = 1 + w.row - idAt(starts, span, 0);
  float ofBlank = at(block, t, 0);
  for (int k = 0; 2 * k + 1 < block.stride; ++k) {
    const int id = idAt(labels, idAt(labelStarts, span, 0) + k, 0);
    putOne(w, dp, w.row, id, -factor * at(block, t, 2 * k + 1) / ctcProbability(p, w.row, id));
    ofBlank += at(block, t, 2 * k + 2);
  }
  putOne(w, dp, w.row, blank, -factor * ofBlank / ctcProbability(p, w.row, blank));
}

#undef CTC_NEVER
