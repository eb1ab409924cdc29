// Access to single elements; the same in every dialect.

#define PADDLE_PRESENT(operand) ((operand).data != 0)
#define present PADDLE_PRESENT

FORMULA float at(Floats m, int row, int column) { return m.data[(Offset)row * m.stride + column]; }

FORMULA int idAt(Ints m, int row, int column) { return m.data[(Offset)row * m.stride + column]; }

// Element `row` of an optional column.
FORMULA float valueOr(Floats m, int row, float absent) {
  return present(m) ? at(m, row, 0) : absent;
}

FORMULA int idOr(Ints m, int row, int absent) { return present(m) ? idAt(m, row, 0) : absent; }

// A result for a whole row is written by the row's first lane alone.
FORMULA void putOne(Work w, Floats m, int row, int column, float value) {
  const Offset index = (Offset)row * m.stride + column;
  if (w.first == 0) m.data[index] = m.adds ? m.data[index] + value : value;
}

FORMULA void putId(Work w, Ints m, int row, int column, int value) {
  if (w.first == 0) m.data[(Offset)row * m.stride + column] = value;
}

// For lanes that take one element each, and not a Column.
FORMULA void storeAlone(Floats m, int row, int column, float x) {
  m.data[(Offset)row * m.stride + column] = x;
}

FORMULA Floats fromColumn(Floats m, int column) {
  m.data += column;
  return m;
}

// Chris Wellons's "lowbias32" integer hash.
FORMULA Bits scramble(Bits x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

// Uniform in [0, 1), and a pure function of its arguments, so every device draws the same.
FORMULA float uniformOne(Bits rowKey, int column) {
  return (float)(int)(scramble(rowKey ^ scramble((Bits)column)) >> 8) * 0x1p-24f;
}
