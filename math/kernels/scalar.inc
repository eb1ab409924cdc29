// The dialect in which a Real is one float: for GPUs, and for single columns on the CPU.

typedef float Real;  // NOLINT(modernize-use-using): also OpenCL C
typedef int Column;  // NOLINT(modernize-use-using)

#undef EACH_COLUMN
#define EACH_COLUMN(c) for (Column c = w.first; c < w.end; c += w.step)

FORMULA Real load(Floats m, int row, Column c) { return at(m, row, c); }
FORMULA void store(Floats m, int row, Column c, Real x) { m.data[(Offset)row * m.stride + c] = x; }

// Each column's element from its own place in the row, which is a whole number below 2^24.
FORMULA Real loadAt(Floats m, int row, MAYBE_UNUSED Column c, Real place) {
  return at(m, row, (int)place);
}
// For such whole numbers, rounded down.
FORMULA Real quotientOf(Real x, int divisor) { return (float)(int)((Bits)(int)x / (Bits)divisor); }

FORMULA void claimAhead(MAYBE_UNUSED Floats m, MAYBE_UNUSED int row, MAYBE_UNUSED Column c) {}

FORMULA Real choose(bool condition, Real yes, Real no) { return condition ? yes : no; }
FORMULA bool anyOf(bool condition) { return condition; }
FORMULA bool isColumn(Column c, int column) { return c == column; }
FORMULA bool isBefore(Column c, int column) { return c < column; }
FORMULA Real columnNumber(Column c) { return (float)c; }
FORMULA Real inRow(Column c, Real x, float outside) { return c >= 0 ? x : outside; }
FORMULA Real uniformAt(Bits rowKey, Column c) { return uniformOne(rowKey, c); }

FORMULA Real absOf(Real x) { return fabs(x); }
FORMULA Real sqrtOf(Real x) { return sqrt(x); }
FORMULA Real expOf(Real x) { return exp(x); }
FORMULA Real logOf(Real x) { return log(x); }
FORMULA Real tanhOf(Real x) { return tanh(x); }
