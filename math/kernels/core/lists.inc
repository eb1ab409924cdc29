// Costs over spans of contiguous columns. The lanes of a row take the elements of its span, so a
// launch may have any width from 2 on.

FORMULA Work overSpan(Work w, Ints starts, int span) {
  w.end = idAt(starts, span + 1, 0) - idAt(starts, span, 0);
  return w;
}

FORMULA Real loadSpan(Floats column, int begin, Column c) {
  return load(fromColumn(column, begin), 0, c);
}

// y = the sum of the logistic costs of a row's span, each of which leaves its derivative.
KERNEL logisticSpans(Work w, Out y, OutAny slopes, InAny scores, InAny targets, Ids starts,
                     float coefficient) {
  const int begin = idAt(starts, w.row, 0);
  w = overSpan(w, starts, w.row);
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real score = loadSpan(scores, begin, c);
    const Real target = loadSpan(targets, begin, c);
    sum = sum + inRow(c, logisticCost(score, target), 0.0f);
    store(fromColumn(slopes, begin), 0, c, coefficient * logisticSlope(score, target));
  }
  putOne(w, y, w.row, 0, sumLanes(w, sum));
}

// The same for noise-contrastive estimation. A target is 1 for a true class and 0 for a drawn one,
// and `noise` is how often the class is expected to be drawn.
KERNEL contrastSpans(Work w, Out y, OutAny slopes, InAny scores, InAny targets, InAny noise,
                     Ids starts, In weights, float coefficient) {
  const int begin = idAt(starts, w.row, 0);
  const float weight = valueOr(weights, w.row, 1.0f);
  w = overSpan(w, starts, w.row);
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real o = 1.0f / (1.0f + expOf(-clampTo(loadSpan(scores, begin, c), -40.0f, 13.0f)));
    const Real expected = loadSpan(noise, begin, c);
    const Real target = loadSpan(targets, begin, c);
    const Real both = o + expected;
    sum = sum - inRow(c, logOf(choose(target > 0.0f, o, expected) / both), 0.0f);
    store(fromColumn(slopes, begin), 0, c,
          coefficient * weight * (1.0f - o) * choose(target > 0.0f, -expected, o) / both);
  }
  putOne(w, y, w.row, 0, weight * sumLanes(w, sum));
}

// An item's place in its list, from the highest down. Earlier items win ties.
FORMULA float placeInList(Work w, Floats column, int begin) {
  const float own = at(column, w.row, 0);
  Real ahead = 0.0f;
  EACH_COLUMN(c) {
    const Real x = loadSpan(column, begin, c);
    const Real winsTie = choose(isBefore(c, w.row - begin), 1.0f, 0.0f);
    ahead = ahead + inRow(c, choose(x == own, winsTie, oneIfAbove(x, own)), 0.0f);
  }
  return sumLanes(w, ahead);
}

FORMULA float discountBefore(float place, int end) {
  return place < (float)end ? 1.0f / log(place + 2.0f) : 0.0f;
}

// For each item: its gain; its discount by relevance among the first `sorted`; and its discounted
// gain among the first `counted`, by relevance (`ideal`) and by score (`actual`).
KERNEL rankItems(Work w, Out gains, Out discounts, Out ideal, Out actual, InAny scores,
                 InAny relevances, Ids starts, Ids spanOf, int counted, int sorted) {
  const int list = idAt(spanOf, w.row, 0);
  const int begin = idAt(starts, list, 0);
  w = overSpan(w, starts, list);
  const float byRelevance = placeInList(w, relevances, begin);
  const float byScore = placeInList(w, scores, begin);
  const float gain = pow(2.0f, at(relevances, w.row, 0)) - 1.0f;
  // Divergence must reach the cost.
  const float zeroOrNan = at(scores, w.row, 0) - at(scores, w.row, 0);
  putOne(w, gains, w.row, 0, gain);
  putOne(w, discounts, w.row, 0, discountBefore(byRelevance, sorted));
  putOne(w, ideal, w.row, 0, gain * discountBefore(byRelevance, counted));
  putOne(w, actual, w.row, 0, gain * discountBefore(byScore, counted) + zeroOrNan);
}

FORMULA float sumOfList(Work w, Floats column, int begin) {
  w.row = 0;
  return sumOfRow(w, fromColumn(column, begin));
}

// y = the NDCG of the item's list, or 0 if no order gains anything.
KERNEL listQuality(Work w, Out y, Out inverseIdeal, InAny ideal, InAny actual, Ids starts,
                   Ids spanOf) {
  const int list = idAt(spanOf, w.row, 0);
  const int begin = idAt(starts, list, 0);
  w = overSpan(w, starts, list);
  const float inverse = inverseOrZero(sumOfList(w, ideal, begin));
  putOne(w, y, w.row, 0, inverse * sumOfList(w, actual, begin));
  putOne(w, inverseIdeal, w.row, 0, inverse);
}

// LambdaRank's gradient: an item is pushed away from each of another relevance.
KERNEL sumLambdas(Work w, Out dScores, InAny scores, InAny gains, InAny discounts, In inverseIdeal,
                  Ids starts, Ids spanOf, float coefficient) {
  const int list = idAt(spanOf, w.row, 0);
  const int begin = idAt(starts, list, 0);
  const float score = at(scores, w.row, 0);
  const float gain = at(gains, w.row, 0);
  const float discount = at(discounts, w.row, 0);
  w = overSpan(w, starts, list);
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real lead = gain - loadSpan(gains, begin, c);
    const Real margin = score - loadSpan(scores, begin, c);
    const Real pull = lead * absOf(discount - loadSpan(discounts, begin, c));
    sum = sum - inRow(c, pull / (1.0f + expOf(choose(lead > 0.0f, margin, -margin))), 0.0f);
  }
  putOne(w, dScores, w.row, 0, coefficient * at(inverseIdeal, w.row, 0) * sumLanes(w, sum));
}
