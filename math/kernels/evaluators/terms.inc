// y = weight * a term in a row's prediction p and its label t, which is a value or an id.
#define LABEL_TERM(name, term)                                                            \
  KERNEL name(Work w, Out y, In predictions, In labels, Ids labelIds, In weights) {       \
    MAYBE_UNUSED const float p = at(predictions, w.row, 0);                               \
    MAYBE_UNUSED const float t = valueOr(labels, w.row, (float)idOr(labelIds, w.row, 0)); \
    putOne(w, y, w.row, 0, valueOr(weights, w.row, 1.0f) * (term));                       \
  }

// A certain and wrong prediction costs much, but not infinitely much.
FORMULA float surpriseAt(float p) { return -log(p < 1e-15f ? 1e-15f : p); }

// NaN unless p is a probability. Labels beyond 0 and 1 count as those, so -1 is a negative.
FORMULA float logLossOf(float p, float t) {
  if (p < 0.0f || p > 1.0f) return asFloat(0x7fc00000);
  if (t > 0.0f && t < 1.0f) return t * surpriseAt(p) + (1.0f - t) * surpriseAt(1.0f - p);
  return surpriseAt(t > 0.0f ? p : 1.0f - p);
}

// clang-format off
LABEL_TERM(logLossTerms, logLossOf(p, t))
LABEL_TERM(squareErrorTerms, (p - t) * (p - t))
LABEL_TERM(absoluteErrorTerms, fabs(p - t))
LABEL_TERM(predictedTerms, p)
LABEL_TERM(observedTerms, t < 0.0f ? 0.0f : t)
// clang-format on
#undef LABEL_TERM

// y = x, but lower than any score from column liveColumns[0] on.
KERNEL lowestPastWidth(Work w, Out y, In x, Ids liveColumns) {
  const int width = idAt(liveColumns, 0, 0);
  EACH_COLUMN(c) { put(y, w.row, c, choose(isBefore(c, width), load(x, w.row, c), -3e38f)); }
}
