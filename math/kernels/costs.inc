// Costs and error counts: one value for each row, times its optional weight.

// For a cost that is a sum over columns of a term in the prediction p and the target t:
//   nameForward    y = weight * sum(term)
//   nameBackward   dp = coefficient * weight * slope
#define COLUMN_COST(name, term, slope)                                          \
  KERNEL name##Forward(Work w, Out y, In predictions, In targets, In weights) { \
    Real sum = 0.0f;                                                            \
    EACH_COLUMN(c) {                                                            \
      const Real p = load(predictions, w.row, c);                               \
      const Real t = load(targets, w.row, c);                                   \
      sum = sum + inRow(c, term, 0.0f);                                         \
    }                                                                           \
    putOne(w, y, w.row, 0, valueOr(weights, w.row, 1.0f) * sumLanes(w, sum));   \
  }                                                                             \
  KERNEL name##Backward(Work w, Out dp, In predictions, In targets, In weights, \
                        float coefficient) {                                    \
    const float factor = coefficient * valueOr(weights, w.row, 1.0f);           \
    EACH_COLUMN(c) {                                                            \
      const Real p = load(predictions, w.row, c);                               \
      const Real t = load(targets, w.row, c);                                   \
      put(dp, w.row, c, (slope)*factor);                                        \
    }                                                                           \
  }

// clang-format off
COLUMN_COST(squareError, (p - t) * (p - t), 2.0f * (p - t))
COLUMN_COST(binaryCrossEntropy, -logOf(choose(t > 0.5f, p, 1.0f - p)),
            1.0f / choose(t > 0.5f, -p, 1.0f - p))
// clang-format on
#undef COLUMN_COST

// y = -weight * ln(p[label]). Launched over y.
KERNEL crossEntropyForward(Work w, Out y, In p, Ids labels, In weights) {
  const float chosen = at(p, w.row, idAt(labels, w.row, 0));
  putOne(w, y, w.row, 0, -valueOr(weights, w.row, 1.0f) * log(chosen));
}

KERNEL crossEntropyBackward(Work w, Out dp, In p, Ids labels, In weights, float coefficient) {
  const int label = idAt(labels, w.row, 0);
  const float slope = -coefficient * valueOr(weights, w.row, 1.0f) / at(p, w.row, label);
  EACH_COLUMN(c) { put(dp, w.row, c, choose(isColumn(c, label), slope, 0.0f)); }
}

// The weight if the label is not among the k highest scores, else 0. Earlier columns win ties.
KERNEL missesTopK(Work w, Out y, In scores, Ids labels, In weights, int k) {
  const int label = idAt(labels, w.row, 0);
  const float own = at(scores, w.row, label);
  Real ahead = 0.0f;
  EACH_COLUMN(c) {
    const Real x = load(scores, w.row, c);
    const Real winsTie = choose(isBefore(c, label), 1.0f, 0.0f);
    ahead = ahead + inRow(c, choose(x == own, winsTie, oneIfAbove(x, own)), 0.0f);
  }
  const float rank = sumLanes(w, ahead);
  putOne(w, y, w.row, 0, rank < (float)k ? 0.0f : valueOr(weights, w.row, 1.0f));
}

// scale * weight * the number of columns in which just one of score and target passes its limit.
KERNEL countMismatches(Work w, Out y, In scores, In targets, In weights, float scoreLimit,
                       float targetLimit, float scale) {
  Real count = 0.0f;
  EACH_COLUMN(c) {
    const Real predicted = oneIfAbove(load(scores, w.row, c), scoreLimit);
    const Real actual = oneIfAbove(load(targets, w.row, c), targetLimit);
    count = count + inRow(c, absOf(predicted - actual), 0.0f);
  }
  putOne(w, y, w.row, 0, scale * valueOr(weights, w.row, 1.0f) * sumLanes(w, count));
}
