// Costs: one value for each row, times its optional weight. See also ../costs.inc.

KERNEL huberForward(Work w, Out y, In predictions, In targets, In weights, float delta) {
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real error = absOf(load(predictions, w.row, c) - load(targets, w.row, c));
    const Real near = atMost(error, delta);
    sum = sum + inRow(c, near * (error - 0.5f * near), 0.0f);
  }
  putOne(w, y, w.row, 0, valueOr(weights, w.row, 1.0f) * sumLanes(w, sum));
}

KERNEL huberBackward(Work w, Out dp, In predictions, In targets, In weights, float delta,
                     float coefficient) {
  const float factor = coefficient * valueOr(weights, w.row, 1.0f);
  EACH_COLUMN(c) {
    const Real error = load(predictions, w.row, c) - load(targets, w.row, c);
    put(dp, w.row, c, factor * clampTo(error, -delta, delta));
  }
}

// A share of 0 stays 0 even if x is infinite.
FORMULA Real shareOf(Real share, Real x) { return choose(share == 0.0f, 0.0f, share * x); }

KERNEL softBinaryForward(Work w, Out y, In predictions, In targets, In weights) {
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real p = load(predictions, w.row, c);
    const Real t = load(targets, w.row, c);
    sum = sum - inRow(c, shareOf(t, logOf(p)) + shareOf(1.0f - t, logOf(1.0f - p)), 0.0f);
  }
  putOne(w, y, w.row, 0, valueOr(weights, w.row, 1.0f) * sumLanes(w, sum));
}

KERNEL softBinaryBackward(Work w, Out dp, In predictions, In targets, In weights,
                          float coefficient) {
  const float factor = coefficient * valueOr(weights, w.row, 1.0f);
  EACH_COLUMN(c) {
    const Real p = load(predictions, w.row, c);
    const Real t = load(targets, w.row, c);
    put(dp, w.row, c, factor * (shareOf(1.0f - t, 1.0f / (1.0f - p)) - shareOf(t, 1.0f / p)));
  }
}

// What self-normalisation adds to the cross entropy: ln Z + alpha (ln Z)^2, for Z = sum(p).
// `slopes` receives its derivative. Launched over p.
KERNEL selfNormPenalty(Work w, Out y, Out slopes, In p, In weights, float alpha) {
  const float total = sumOfRow(w, p);
  const float logarithm = log(total);
  const float weight = valueOr(weights, w.row, 1.0f);
  putOne(w, y, w.row, 0, weight * logarithm * (1.0f + alpha * logarithm));
  putOne(w, slopes, w.row, 0, weight * (1.0f + 2.0f * alpha * logarithm) / total);
}

// y[j] = factor * column[0]
KERNEL spreadColumn(Work w, Out y, In column, float factor) {
  const float value = factor * at(column, w.row, 0);
  EACH_COLUMN(c) { put(y, w.row, c, value); }
}

// The modified Huber loss of one score, with its derivative.
KERNEL huberMargin(Work w, Out y, Out slopes, In scores, Ids labels, In weights) {
  const float sign = (float)(2 * idAt(labels, w.row, 0) - 1);
  const float shortfall = 1.0f - sign * at(scores, w.row, 0);
  const float near = shortfall < 0.0f ? 0.0f : shortfall > 2.0f ? 2.0f : shortfall;
  const float weight = valueOr(weights, w.row, 1.0f);
  putOne(w, y, w.row, 0, weight * near * (2.0f * shortfall - near));
  putOne(w, slopes, w.row, 0, -2.0f * weight * sign * near);
}

// The cross entropy of sigmoid(score) and a target, and its derivative.
FORMULA Real logisticCost(Real score, Real target) {
  const Real s = clampTo(score, -40.0f, 40.0f);
  return logOf(1.0f + expOf(-absOf(s))) + (atLeast(s, 0.0f) - target * s);
}
FORMULA Real logisticSlope(Real score, Real target) {
  return 1.0f / (1.0f + expOf(-clampTo(score, -40.0f, 40.0f))) - target;
}

// The logistic cost of left - right. Launched over one column.
KERNEL pairCost(Work w, Out y, Out slopes, In left, In right, In targets, In weights) {
  const float weight = valueOr(weights, w.row, 1.0f);
  EACH_COLUMN(c) {
    const Real score = load(left, w.row, c) - load(right, w.row, c);
    put(y, w.row, c, weight * logisticCost(score, load(targets, w.row, c)));
    put(slopes, w.row, c, weight * logisticSlope(score, load(targets, w.row, c)));
  }
}

// The row's weight goes to `ordered` if its pair is in the order that the target asks for.
KERNEL countOrderedPairs(Work w, Out ordered, Out others, In left, In right, In targets,
                         In weights) {
  const float score = at(left, w.row, 0) - at(right, w.row, 0);
  const float target = at(targets, w.row, 0);
  const bool agrees = (score > 0.0f && target > 0.5f) || (score < 0.0f && target < 0.5f);
  const float weight = valueOr(weights, w.row, 1.0f);
  putOne(w, ordered, w.row, 0, agrees ? weight : 0.0f);
  putOne(w, others, w.row, 0, agrees ? 0.0f : weight);
}
