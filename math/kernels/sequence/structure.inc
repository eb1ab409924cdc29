// Kernels that make the tables of a new sequence structure. Each is one serial item, which runs on
// the host if its inputs are there: see TableProgram. `fault` receives {the number of the first
// bad span, from 1, or else 0; the two numbers asked for; how many there are to choose from}.

FORMULA void noteSpanFault(Floats fault, int span, float a, float b, int available) {
  if (at(fault, 0, 0) != 0.0f) return;
  storeAlone(fault, 0, 0, (float)(span + 1));
  storeAlone(fault, 0, 1, a);
  storeAlone(fault, 0, 2, b);
  storeAlone(fault, 0, 3, (float)available);
}

// Cuts each span into windows of `stride` rows. The short one is the first or the last.
KERNEL cutWindows(Work w, IdsOutAny windowStarts, IdsOutAny firstWindows, IdsOutAny windowCount,
                  Ids starts, Ids spanCount, int stride, int shortFirst) {
  const int spans = idAt(spanCount, 0, 0);
  int windows = 0;
  for (int s = 0; s < spans; ++s) {
    putId(w, firstWindows, s, 0, windows);
    for (int left = spanLength(starts, s); left > 0;) {
      putId(w, windowStarts, windows++, 0, idAt(starts, s + 1, 0) - left);
      left -= shortFirst != 0 && left % stride != 0 ? left % stride : stride;
    }
  }
  putId(w, firstWindows, spans, 0, windows);
  putId(w, windowStarts, windows, 0, idAt(starts, spans, 0));
  putId(w, windowCount, 0, 0, windows);
}

KERNEL addStarts(Work w, IdsOutAny starts, IdsOutAny rowCount, Ids a, Ids b, Ids spanCount) {
  const int spans = idAt(spanCount, 0, 0);
  for (int s = 0; s <= spans; ++s) putId(w, starts, s, 0, idAt(a, s, 0) + idAt(b, s, 0));
  putId(w, rowCount, 0, 0, idAt(starts, spans, 0));
}

// Rows of `oldWidth` become rows of `newWidth`. Without `oldStarts` each row is a span.
KERNEL rescaleStarts(Work w, IdsOutAny starts, IdsOutAny rowCount, OutAny fault, Ids oldStarts,
                     Ids spanCount, int oldWidth, int newWidth) {
  const int spans = idAt(spanCount, 0, 0);
  storeAlone(fault, 0, 0, 0.0f);
  for (int s = 0; s <= spans; ++s) {
    const Offset values = (Offset)idOr(oldStarts, s, s) * oldWidth;
    putId(w, starts, s, 0, (int)(values / newWidth));
    if (values % newWidth == 0) continue;
    const int length = idOr(oldStarts, s, s) - idOr(oldStarts, s - 1, s - 1);
    noteSpanFault(fault, s - 1, (float)oldWidth, (float)newWidth, length);
  }
  putId(w, rowCount, 0, 0, idAt(starts, spans, 0));
}

// y[s] = table[indices[s]], for each start of a span and the end of the last.
KERNEL lookUpStarts(Work w, IdsOutAny y, Ids table, Ids indices, Ids spanCount) {
  for (int s = 0; s <= idAt(spanCount, 0, 0); ++s) {
    putId(w, y, s, 0, idAt(table, idAt(indices, s, 0), 0));
  }
}

// A piece is a run of rows that is picked from a span. Row s of `firsts` and of `lasts`, of which
// one may be absent, lists the pieces of span s up to the first -1 in either.
KERNEL countPieces(Work w, IdsOutAny firstPieces, IdsOutAny pieceCount, InAny firsts, InAny lasts,
                   Ids spanCount, int width) {
  const int spans = idAt(spanCount, 0, 0);
  int pieces = 0;
  for (int s = 0; s < spans; ++s) {
    putId(w, firstPieces, s, 0, pieces);
    for (int k = 0; k < width; ++k, ++pieces) {
      if (present(firsts) && at(firsts, s, k) == -1.0f) break;
      if (present(lasts) && at(lasts, s, k) == -1.0f) break;
    }
  }
  putId(w, firstPieces, spans, 0, pieces);
  putId(w, pieceCount, 0, 0, pieces);
}

FORMULA bool isPlaceBelow(float x, int end) {
  return x >= 0.0f && x < (float)end && x == (float)(int)x;
}

// Lays the pieces end to end. The numbers count rows, or with `unitStarts` the runs of rows that it
// gives. A bad piece is left empty.
KERNEL placePieces(Work w, IdsOutAny pieceStarts, IdsOutAny sources, IdsOutAny rowCount,
                   OutAny fault, InAny firsts, InAny lasts, Ids firstPieces, Ids starts,
                   Ids unitStarts, Ids spanCount) {
  int rows = 0;
  storeAlone(fault, 0, 0, 0.0f);
  putId(w, pieceStarts, 0, 0, 0);
  for (int s = 0; s < idAt(spanCount, 0, 0); ++s) {
    const int length = spanLength(starts, s);
    for (int k = 0; k < spanLength(firstPieces, s); ++k) {
      const float first = present(firsts) ? at(firsts, s, k) : 0.0f;
      const float last = present(lasts) ? at(lasts, s, k) : (float)(length - 1);
      const bool isGood =
          isPlaceBelow(first, length) && isPlaceBelow(last, length) && first <= last;
      if (!isGood) noteSpanFault(fault, s, first, last, length);
      const int begin = idAt(starts, s, 0) + (isGood ? (int)first : 0);
      const int end = idAt(starts, s, 0) + (isGood ? (int)last + 1 : 0);
      rows += idOr(unitStarts, end, end) - idOr(unitStarts, begin, begin);
      putId(w, sources, idAt(firstPieces, s, 0) + k, 0, idOr(unitStarts, begin, begin));
      putId(w, pieceStarts, idAt(firstPieces, s, 0) + k + 1, 0, rows);
    }
  }
  putId(w, rowCount, 0, 0, rows);
}

// The same for one piece of each span, given by its offset and its size.
KERNEL placeStretches(Work w, IdsOutAny pieceStarts, IdsOutAny sources, IdsOutAny rowCount,
                      OutAny fault, Ids offsets, Ids sizes, Ids starts, Ids spanCount) {
  int rows = 0;
  storeAlone(fault, 0, 0, 0.0f);
  putId(w, pieceStarts, 0, 0, 0);
  for (int s = 0; s < idAt(spanCount, 0, 0); ++s) {
    const int offset = idAt(offsets, s, 0);
    const int size = idAt(sizes, s, 0);
    const bool isGood = offset >= 0 && size >= 0 && size <= spanLength(starts, s) - offset;
    if (!isGood) noteSpanFault(fault, s, (float)offset, (float)size, spanLength(starts, s));
    rows += isGood ? size : 0;
    putId(w, sources, s, 0, idAt(starts, s, 0) + (isGood ? offset : 0));
    putId(w, pieceStarts, s + 1, 0, rows);
  }
  putId(w, rowCount, 0, 0, rows);
}
