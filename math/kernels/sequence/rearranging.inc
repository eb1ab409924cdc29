// Kernels that move rows into a structure of structure.inc, and their gradients back.

KERNEL piecesForward(Work w, Out y, InAny x, Ids pieceOf, Ids pieceStarts, Ids sources) {
  const int piece = idAt(pieceOf, w.row, 0);
  putRowOrZeros(w, y, x, idAt(sources, piece, 0) + w.row - idAt(pieceStarts, piece, 0));
}

// A row may lie in any of its span's pieces. Without `firstPieces`, span s has piece s alone.
KERNEL piecesBackward(Work w, Out dx, InAny dy, Ids spanOf, Ids firstPieces, Ids pieceStarts,
                      Ids sources) {
  const int span = idAt(spanOf, w.row, 0);
  const int end = idOr(firstPieces, span + 1, span + 1);
  EACH_COLUMN(c) {
    Real sum = 0.0f;
    for (int piece = idOr(firstPieces, span, span); piece < end; ++piece) {
      const int step = w.row - idAt(sources, piece, 0);
      if (step < 0 || step >= spanLength(pieceStarts, piece)) continue;
      sum = sum + load(dy, idAt(pieceStarts, piece, 0) + step, c);
    }
    put(dx, w.row, c, sum);
  }
}

// Span s of y is that of a, then that of b.
KERNEL joinedSpansForward(Work w, Out y, InAny a, InAny b, Ids spanOf, Ids startsA, Ids startsB) {
  const int span = idAt(spanOf, w.row, 0);
  const int rowOfA = w.row - idAt(startsB, span, 0);
  const int endOfA = idAt(startsA, span + 1, 0);
  putRowOrZeros(w, y, rowOfA < endOfA ? a : b, rowOfA < endOfA ? rowOfA : w.row - endOfA);
}

// The gradient of a (side 0) or of b (side 1).
KERNEL joinedSpansBackward(Work w, Out dx, InAny dy, Ids spanOf, Ids otherStarts, int side) {
  putRowOrZeros(w, dx, dy, w.row + idAt(otherStarts, idAt(spanOf, w.row, 0) + side, 0));
}

// The same parts in the same order, `partsOfY` to a row in place of `partsOfX`.
// Parts beyond the rows of x, which only a refused batch has, are zeros. Launched over one part.
KERNEL regroupParts(Work w, Out y, InAny x, Ids rowCount, int partsOfY, int partsOfX) {
  const Offset first = (Offset)w.row * partsOfY;
  int row = (int)(first / partsOfX);
  int part = (int)(first % partsOfX);
  for (int j = 0; j < partsOfY; ++j) {
    putRowOrZeros(w, fromColumn(y, j * w.columns), fromColumn(x, part * w.columns),
                  row < idAt(rowCount, 0, 0) ? row : -1);
    row += part + 1 == partsOfX ? 1 : 0;
    part = part + 1 == partsOfX ? 0 : part + 1;
  }
}
