// Attention of one row over a span of rows. See ../sequences.inc for spans.

// y[row] = x[row] . bySpan[spanOf[row]]
KERNEL dotWithOwnSpan(Work w, Out y, In x, InAny bySpan, Ids spanOf) {
  const int span = idAt(spanOf, w.row, 0);
  Real sum = 0.0f;
  EACH_COLUMN(c) { sum = sum + inRow(c, load(x, w.row, c) * load(bySpan, span, c), 0.0f); }
  putOne(w, y, w.row, 0, sumLanes(w, sum));
}

// In place, x = softmax(scale * x) within each span of a single column.
KERNEL attentionWeightsForward(Work w, OutAny x, Ids starts, float scale) {
  const int begin = idAt(starts, w.row, 0) + w.first;
  const int end = idAt(starts, w.row + 1, 0);
  float highest = -INFINITY;
  for (int r = begin; r < end; r += w.step) highest = at(x, r, 0) > highest ? at(x, r, 0) : highest;
  const float top = maxLanes(w, highest);
  float sum = 0.0f;
  for (int r = begin; r < end; r += w.step) {
    const float e = exp(scale * (at(x, r, 0) - top));
    setElement(x, r, 0, e);
    sum += e;
  }
  const float total = sumLanes(w, sum);
  for (int r = begin; r < end; r += w.step) setElement(x, r, 0, at(x, r, 0) / total);
}

// In place, from the gradient of the weights to that of the scores.
KERNEL attentionWeightsBackward(Work w, OutAny dx, InAny weights, Ids starts, float scale) {
  const int begin = idAt(starts, w.row, 0) + w.first;
  const int end = idAt(starts, w.row + 1, 0);
  float sum = 0.0f;
  for (int r = begin; r < end; r += w.step) sum += at(dx, r, 0) * at(weights, r, 0);
  const float mean = sumLanes(w, sum);
  for (int r = begin; r < end; r += w.step) {
    setElement(dx, r, 0, scale * at(weights, r, 0) * (at(dx, r, 0) - mean));
  }
}
