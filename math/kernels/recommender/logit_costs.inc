// Costs on raw scores, which stay finite and keep their slope however wrong a score is.

// y = weight * the log loss of sigmoid(z) against t. All have one column.
KERNEL logisticCostForward(Work w, Out y, In logits, In targets, In weights) {
  const float z = at(logits, w.row, 0);
  const float loss = (z < 0.0f ? 0.0f : z) - z * at(targets, w.row, 0) + log(1.0f + exp(-fabs(z)));
  putOne(w, y, w.row, 0, valueOr(weights, w.row, 1.0f) * loss);
}

KERNEL logisticCostBackward(Work w, Out dz, In logits, In targets, In weights, float coefficient) {
  const float slope = 1.0f / (1.0f + exp(-at(logits, w.row, 0))) - at(targets, w.row, 0);
  putOne(w, dz, w.row, 0, coefficient * valueOr(weights, w.row, 1.0f) * slope);
}

// What is added to the scores of a row's item: -ln(the chance that a batch of this size holds it),
// given the optional logarithm of its share of all rows; or -infinity if an earlier row stands for
// the item.
KERNEL inBatchOffsets(Work w, Out offsets, Ids firstRows, In logShares) {
  const float logShare = valueOr(logShares, w.row, 0.0f);
  const float share = exp(logShare < -40.0f ? -40.0f : logShare);
  const float expected = (float)w.rows * share;
  // 1 - (1 - share)^rows, by a series where rounding would swamp it.
  const float logMiss = share < 1e-2f ? -expected * (1.0f + 0.5f * share)
                                      : (float)w.rows * log(share < 1.0f ? 1.0f - share : 0.0f);
  const float chance = logMiss > -1e-2f ? -logMiss * (1.0f + 0.5f * logMiss) : 1.0f - exp(logMiss);
  putOne(w, offsets, w.row, 0, idAt(firstRows, w.row, 0) == w.row ? -log(chance) : -INFINITY);
}

FORMULA Real candidateLogit(Work w, Floats scores, Floats offsets, Column c, int counted,
                            int skipped, float scale) {
  Real z = scale * load(scores, w.row, c);
  if (present(offsets)) z = choose(isBefore(c, counted), z + load(offsets, 0, c), -INFINITY);
  return inRow(c, choose(isColumn(c, skipped), -INFINITY, z), -INFINITY);
}

// y = -weight * ln(softmax(scale * scores + offsets)[target]), and scores becomes coefficient times
// its gradient. With `offsets`, a single row, only `candidates` columns count, or as many as
// there are rows.
// By default the target is column 0, and no column is `skipped`.
KERNEL candidateSoftmax(Work w, Out y, Out scores, InAny offsets, Ids candidates, Ids targets,
                        Ids skips, In weights, float scale, float coefficient) {
  const int counted = idOr(candidates, 0, w.rows);
  const int target = idOr(targets, w.row, 0);
  const int skipped = idOr(skips, w.row, -1);
  const float own =
      scale * at(scores, w.row, target) + (present(offsets) ? at(offsets, 0, target) : 0.0f);
  Real highest = -INFINITY;
  EACH_COLUMN(c) {
    highest = atLeast(highest, candidateLogit(w, scores, offsets, c, counted, skipped, scale));
  }
  const float top = maxLanes(w, highest);
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real z = candidateLogit(w, scores, offsets, c, counted, skipped, scale) - top;
    const Real e = choose(z < -64.0f, 0.0f, expOf(atLeast(z, -64.0f)));
    store(scores, w.row, c, e);
    sum = sum + e;
  }
  const float total = sumLanes(w, sum);
  const float weight = valueOr(weights, w.row, 1.0f);
  const float factor = coefficient * weight * scale;
  const float perUnit = factor / total;
  EACH_COLUMN(c) {
    store(scores, w.row, c,
          perUnit * load(scores, w.row, c) - choose(isColumn(c, target), factor, 0.0f));
  }
  putOne(w, y, w.row, 0, weight * (log(total) + (top - own)));
}
