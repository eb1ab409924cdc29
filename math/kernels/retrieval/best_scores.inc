// Keeps each row's k best scores as tiles of scores pass by. A row of `best` and `bestIds` is a
// heap with the worst in column 0; of equal scores the later id is the worse.

// range[row] = the first column whose score beats the heap's worst, and one past the last. Most
// rows of most tiles have none. Exact for up to 2^24 columns.
KERNEL findContenders(Work w, IdsOut range, In scores, In best) {
  const Real worst = at(best, w.row, 0);
  const float none = -(float)w.columns;
  Real earliest = none;  // negated, so that the maximum finds it
  Real latest = -1.0f;
  EACH_COLUMN(c) {
    const Real score = inRow(c, load(scores, w.row, c), -INFINITY);
    if (anyOf(score > worst)) {
      earliest = atLeast(earliest, choose(score > worst, -columnNumber(c), none));
      latest = atLeast(latest, choose(score > worst, columnNumber(c), -1.0f));
    }
  }
  putId(w, range, w.row, 0, (int)-maxLanes(w, earliest));
  putId(w, range, w.row, 1, (int)maxLanes(w, latest) + 1);
}

FORMULA bool isAmongSorted(Ints sorted, int begin, int end, int id) {
  while (begin < end) {
    const int middle = begin + (end - begin) / 2;
    if (idAt(sorted, middle, 0) == id) return true;
    if (idAt(sorted, middle, 0) < id) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return false;
}

FORMULA bool ranksBelow(float score, int id, float otherScore, int otherId) {
  return score < otherScore || (score == otherScore && id > otherId);
}

FORMULA void replaceWorst(Work w, Floats best, Ints bestIds, int k, float score, int id) {
  int hole = 0;
  for (int child = 1; child < k; child = 2 * hole + 1) {
    if (child + 1 < k && ranksBelow(at(best, w.row, child + 1), idAt(bestIds, w.row, child + 1),
                                    at(best, w.row, child), idAt(bestIds, w.row, child))) {
      ++child;
    }
    if (!ranksBelow(at(best, w.row, child), idAt(bestIds, w.row, child), score, id)) break;
    putOne(w, best, w.row, hole, at(best, w.row, child));
    putId(w, bestIds, w.row, hole, idAt(bestIds, w.row, child));
    hole = child;
  }
  putOne(w, best, w.row, hole, score);
  putId(w, bestIds, w.row, hole, id);
}

// Column c of `scores` has the id firstId + c. A row's barred ids, which ascend, never enter.
// Launched over one column.
KERNEL admitContenders(Work w, Out best, IdsOut bestIds, In scores, Ids range, Ids barredStarts,
                       Ids barred, int firstId, int k) {
  const int end = idAt(range, w.row, 1);
  for (int c = idAt(range, w.row, 0); c < end; ++c) {
    const float score = at(scores, w.row, c);
    if (score > at(best, w.row, 0) &&
        !isAmongSorted(barred, idAt(barredStarts, w.row, 0), idAt(barredStarts, w.row + 1, 0),
                       firstId + c)) {
      replaceWorst(w, best, bestIds, k, score, firstId + c);
    }
  }
}
