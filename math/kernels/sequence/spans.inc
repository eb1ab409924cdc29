// Kernels over spans of rows. Span s is the rows from starts[s] to starts[s + 1] - 1, and
// spanOf[row] is the span that holds a row.

FORMULA int spanLength(Ints starts, int span) {
  return idAt(starts, span + 1, 0) - idAt(starts, span, 0);
}

KERNEL findSpans(Work w, IdsOut spanOf, Ids starts, Ids spanCount) {
  int span = 0;
  for (int choices = idAt(spanCount, 0, 0); choices > 1; choices -= choices / 2) {
    if (idAt(starts, span + choices / 2, 0) <= w.row) span += choices / 2;
  }
  putId(w, spanOf, w.row, 0, span);
}

// length ^ (-halfPowers / 2), for halfPowers from 0 to 2.
FORMULA float shareOfSpan(int length, int halfPowers) {
  if (halfPowers == 0 || length == 0) return 1.0f;
  return 1.0f / (halfPowers == 1 ? sqrt((float)length) : (float)length);
}

KERNEL spanSumForward(Work w, Out y, InAny x, Ids starts, int halfPowers) {
  const int begin = idAt(starts, w.row, 0);
  const int end = idAt(starts, w.row + 1, 0);
  const float share = shareOfSpan(end - begin, halfPowers);
  const Ints inOrder = {0, 0, 0};
  const Floats unweighted = {0, 0, 0};
  EACH_COLUMN(c) { put(y, w.row, c, share * sumOfEntries(x, inOrder, unweighted, begin, end, c)); }
}

KERNEL spanSumBackward(Work w, Out dx, InAny dy, Ids starts, Ids spanOf, int halfPowers) {
  const int span = idAt(spanOf, w.row, 0);
  const float share = shareOfSpan(spanLength(starts, span), halfPowers);
  EACH_COLUMN(c) { put(dx, w.row, c, share * load(dy, span, c)); }
}

FORMULA int endOfSpan(Ints starts, int span, int takesFirst) {
  if (spanLength(starts, span) == 0) return -1;
  return takesFirst != 0 ? idAt(starts, span, 0) : idAt(starts, span + 1, 0) - 1;
}

KERNEL spanEndForward(Work w, Out y, InAny x, Ids starts, int takesFirst) {
  putRowOrZeros(w, y, x, endOfSpan(starts, w.row, takesFirst));
}

KERNEL spanEndBackward(Work w, Out dx, InAny dy, Ids starts, Ids spanOf, int takesFirst) {
  const int span = idAt(spanOf, w.row, 0);
  putRowOrZeros(w, dx, dy, endOfSpan(starts, span, takesFirst) == w.row ? span : -1);
}

// Turns steps within a span into rows of the batch, or -1 for an empty span.
KERNEL rowsOfSteps(Work w, Out y, In steps, Ids starts) {
  const float begin = (float)idAt(starts, w.row, 0);
  const bool isEmpty = spanLength(starts, w.row) == 0;
  EACH_COLUMN(c) { put(y, w.row, c, isEmpty ? (Real)(-1.0f) : load(steps, w.row, c) + begin); }
}

// In place, down each span of one column.
KERNEL spanSoftmaxForward(Work w, OutAny y, Ids starts) {
  const int first = idAt(starts, w.row, 0) + w.first;
  const int end = idAt(starts, w.row + 1, 0);
  float highest = -INFINITY;
  for (int r = first; r < end; r += w.step) highest = at(y, r, 0) > highest ? at(y, r, 0) : highest;
  const float top = maxLanes(w, highest);
  float sum = 0.0f;
  for (int r = first; r < end; r += w.step) {
    const float below = at(y, r, 0) - top;
    const float e = exp(below < -64.0f ? -64.0f : below);
    storeAlone(y, r, 0, e);
    sum += e;
  }
  const float total = sumLanes(w, sum);
  for (int r = first; r < end; r += w.step) storeAlone(y, r, 0, at(y, r, 0) / total);
}

KERNEL spanSoftmaxBackward(Work w, OutAny dy, InAny y, Ids starts) {
  const int first = idAt(starts, w.row, 0) + w.first;
  const int end = idAt(starts, w.row + 1, 0);
  float sum = 0.0f;
  for (int r = first; r < end; r += w.step) sum += at(dy, r, 0) * at(y, r, 0);
  const float mean = sumLanes(w, sum);
  for (int r = first; r < end; r += w.step) {
    storeAlone(dy, r, 0, at(y, r, 0) * (at(dy, r, 0) - mean));
  }
}

// y[s] = the steps of span s with the highest scores, best first, filled up to `width` with -1.
// The earlier step wins a tie. Launched over one column.
KERNEL bestSteps(Work w, Out y, InAny scores, Ids starts, int width) {
  const int begin = idAt(starts, w.row, 0);
  const int length = spanLength(starts, w.row);
  for (int step = 0; step < length; ++step) {
    const float score = at(scores, begin + step, 0);
    int place = step < width ? step : width;
    for (; place > 0 && score > at(scores, begin + (int)at(y, w.row, place - 1), 0); --place) {
      if (place < width) storeAlone(y, w.row, place, at(y, w.row, place - 1));
    }
    if (place < width) storeAlone(y, w.row, place, (float)step);
  }
  for (int place = length; place < width; ++place) storeAlone(y, w.row, place, -1.0f);
}

KERNEL markId(Work w, IdsOut y, Ids ids, int wanted) {
  putId(w, y, w.row, 0, idAt(ids, w.row, 0) == wanted ? 1 : 0);
}
