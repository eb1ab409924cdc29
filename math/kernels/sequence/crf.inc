// A linear-chain CRF over w.columns classes, a sequence to a row of the launch. `scores` has the
// start scores in row 0, the end scores in row 1, and in row 2 + i those of leaving class i.
//
// Each step's log-sum over the previous classes is a product with exponentials that are made once
// a batch, so a step takes K exponentials and logarithms in place of K * K.

// links[i][j] = linksBack[j][i] = exp(the score of going from i to j - shifts[j]), at most 1.
// Row j of the launch takes class j.
KERNEL crfLinks(Work w, OutAny links, OutAny linksBack, OutAny shifts, InAny scores) {
  float highest = -INFINITY;
  for (int i = w.first; i < w.rows; i += w.step) {
    highest = at(scores, 2 + i, w.row) > highest ? at(scores, 2 + i, w.row) : highest;
  }
  const float shift = maxLanes(w, highest);
  putOne(w, shifts, 0, w.row, shift);
  for (int i = w.first; i < w.rows; i += w.step) {
    const float link = exp(at(scores, 2 + i, w.row) - shift);
    storeAlone(links, i, w.row, link);
    storeAlone(linksBack, w.row, i, link);
  }
}

// Some columns of x[row] * matrix. Four sums keep the multipliers busy.
FORMULA Real crfProduct(Work w, Floats x, int row, Floats matrix, Column c) {
  Real a = 0.0f;
  Real b = 0.0f;
  Real d = 0.0f;
  Real e = 0.0f;
  int i = 0;
  for (; i + 4 <= w.columns; i += 4) {
    a = a + at(x, row, i) * load(matrix, i, c);
    b = b + at(x, row, i + 1) * load(matrix, i + 1, c);
    d = d + at(x, row, i + 2) * load(matrix, i + 2, c);
    e = e + at(x, row, i + 3) * load(matrix, i + 3, c);
  }
  for (; i < w.columns; ++i) a = a + at(x, row, i) * load(matrix, i, c);
  return (a + b) + (d + e);
}

FORMULA float crfSumOfRow(Work w, Floats x, int row, bool exists) {
  Real sum = 0.0f;
  if (exists) {
    EACH_COLUMN(c) { sum = sum + inRow(c, load(x, row, c), 0.0f); }
  }
  return sumLanes(w, sum);
}

// y = weight * (ln of the sum over paths - the label's score). states[t] = the sums over paths that
// end in each class at step t, scaled so that the largest is 1. flows[t] = states[t] * links, but
// for a sequence's last step.
KERNEL crfForward(Work w, Out y, OutAny states, OutAny flows, InAny x, InAny scores, InAny links,
                  InAny shifts, Ids starts, Ids labels, In weights) {
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  float cost = 0.0f;
  for (int t = begin; t < end; ++t) {
    Real highest = -INFINITY;
    EACH_COLUMN(c) {
      Real z = load(x, t, c);
      if (t == begin) {
        z = z + load(scores, 0, c);
      } else {
        const Real flow = atLeast(crfProduct(w, states, t - 1, links, c), 1e-30f);
        store(flows, t - 1, c, flow);
        z = z + load(shifts, 0, c) + logOf(flow);
      }
      if (t == end - 1) z = z + load(scores, 1, c);
      store(states, t, c, z);
      highest = atLeast(highest, inRow(c, z, -INFINITY));
    }
    const float top = maxLanes(w, highest);
    EACH_COLUMN(c) { store(states, t, c, expOf(load(states, t, c) - top)); }
    syncLanes(w);
    const int label = idAt(labels, t, 0);
    const float entering = at(scores, t == begin ? 0 : 2 + idAt(labels, t - 1, 0), label);
    cost += top - (at(x, t, label) + entering + (t == end - 1 ? at(scores, 1, label) : 0.0f));
  }
  const float total = crfSumOfRow(w, states, end - 1, begin < end);
  putOne(w, y, w.row, 0, begin < end ? valueOr(weights, w.row, 1.0f) * (cost + log(total)) : 0.0f);
}

// errors[t] = the gradient of x[t]. It turns `flows` into their gradient, and fills `marks` and
// `nextMarks` so that the transitions' gradient is links .* (states' * flows) + marks' * nextMarks.
KERNEL crfBackward(Work w, OutAny errors, OutAny flows, OutAny marks, OutAny nextMarks,
                   InAny states, InAny linksBack, Ids starts, Ids labels, In weights,
                   float coefficient) {
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  const float factor = coefficient * valueOr(weights, w.row, 1.0f);
  const float total = crfSumOfRow(w, states, end - 1, begin < end);
  for (int t = end - 1; t >= begin; --t) {
    const int label = idAt(labels, t, 0);
    EACH_COLUMN(c) {
      const Real onward =
          t == end - 1 ? (Real)(factor / total) : crfProduct(w, flows, t, linksBack, c);
      const Real marginal = load(states, t, c) * onward;
      const Real mark = choose(isColumn(c, label), 1.0f, 0.0f);
      store(errors, t, c, marginal - factor * mark);
      store(marks, t, c, mark);
      if (t > begin) {
        store(flows, t - 1, c, marginal / load(flows, t - 1, c));
        store(nextMarks, t - 1, c, -factor * mark);
      }
    }
    syncLanes(w);
  }
}

KERNEL crfLinkGradient(Work w, Out dScores, In links, In dLinks) {
  EACH_COLUMN(c) { put(dScores, w.row, c, load(links, w.row, c) * load(dLinks, w.row, c)); }
}

// The first class i with the highest best[t][i] + scores[row + i * down][column + i * across].
FORMULA int crfBestClass(Work w, Floats best, int t, Floats scores, int row, int column, int down,
                         int across) {
  int winner = 0;
  float highest = -INFINITY;
  for (int i = 0; i < w.columns; ++i) {
    const float score = at(best, t, i) + at(scores, row + i * down, column + i * across);
    winner = score > highest ? i : winner;
    highest = score > highest ? score : highest;
  }
  return winner;
}

// The path with the highest score. best[t] = the score of the best path to each class. The way back
// finds each step's predecessor again, which costs less than noting those of all classes.
KERNEL crfBestPath(Work w, IdsOutAny path, OutAny best, InAny x, InAny scores, Ids starts) {
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  for (int t = begin; t < end; ++t) {
    EACH_COLUMN(c) {
      Real even = t == begin ? load(scores, 0, c) : (Real)(-INFINITY);
      Real odd = -INFINITY;
      for (int i = 0; t > begin && i < w.columns; i += 2) {
        const int next = i + 1 < w.columns ? i + 1 : i;
        even = atLeast(even, at(best, t - 1, i) + load(scores, 2 + i, c));
        odd = atLeast(odd, at(best, t - 1, next) + load(scores, 2 + next, c));
      }
      store(best, t, c, atLeast(even, odd) + load(x, t, c));
    }
    syncLanes(w);
  }
  int chosen = 0;
  for (int t = end - 1; w.first == 0 && t >= begin; --t) {
    chosen = t == end - 1 ? crfBestClass(w, best, t, scores, 1, 0, 0, 1)
                          : crfBestClass(w, best, t, scores, 2, chosen, 1, 0);
    putId(w, path, t, 0, chosen);
  }
}

KERNEL markDifferentIds(Work w, Out y, Ids a, Ids b) {
  putOne(w, y, w.row, 0, idAt(a, w.row, 0) != idAt(b, w.row, 0) ? 1.0f : 0.0f);
}
