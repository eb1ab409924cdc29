// Attention of one row over a span of rows. See ../sequences.inc for spans.

// y[row] = scale * x[row] . bySpan[spanOf[row]]
KERNEL dotWithOwnSpan(Work w, Out y, In x, InAny bySpan, Ids spanOf, float scale) {
  const int span = idAt(spanOf, w.row, 0);
  Real sum = 0.0f;
  EACH_COLUMN(c) { sum = sum + inRow(c, load(x, w.row, c) * load(bySpan, span, c), 0.0f); }
  putOne(w, y, w.row, 0, scale * sumLanes(w, sum));
}
