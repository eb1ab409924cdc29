// The dialect in which a Real is several columns, one team's width apart. A thread then has that
// many loads in flight, each of them coalesced and none needing any alignment.
// It is included inside a namespace, so it has no include guard.

#define EACH_PART _Pragma("unroll") for (int i = 0; i < cuda::kWideColumns; ++i)

template <class Part>
struct Parts {
  FORMULA Parts() {}
  FORMULA Parts(Part each) { EACH_PART part[i] = each; }  // NOLINT(google-explicit-constructor)
  Part part[cuda::kWideColumns];
};
using Real = Parts<float>;
using Mask = Parts<bool>;

struct Column {
  int first;
  int step;
  int end;

  FORMULA int operator[](int i) const { return first + i * step; }
  FORMULA bool has(int i) const { return i == 0 || (*this)[i] < end; }
};

#undef EACH_COLUMN
#define EACH_COLUMN(c) \
  for (Column c{w.first, w.step, w.end}; c.first < w.end; c.first += cuda::kWideColumns * w.step)

#define BY_PARTS(Result, signature, formula) \
  FORMULA Result signature {                 \
    Result result;                           \
    EACH_PART result.part[i] = (formula);    \
    return result;                           \
  }

// clang-format off
BY_PARTS(Real, operator+(Real a, Real b), a.part[i] + b.part[i])
BY_PARTS(Real, operator-(Real a, Real b), a.part[i] - b.part[i])
BY_PARTS(Real, operator*(Real a, Real b), a.part[i] * b.part[i])
BY_PARTS(Real, operator/(Real a, Real b), a.part[i] / b.part[i])
BY_PARTS(Real, operator-(Real a), -a.part[i])
BY_PARTS(Mask, operator<(Real a, Real b), a.part[i] < b.part[i])
BY_PARTS(Mask, operator>(Real a, Real b), a.part[i] > b.part[i])
BY_PARTS(Mask, operator==(Real a, Real b), a.part[i] == b.part[i])
BY_PARTS(Mask, operator!=(Real a, Real b), a.part[i] != b.part[i])

BY_PARTS(Real, load(Floats m, int row, Column c), c.has(i) ? at(m, row, c[i]) : 0.0f)
BY_PARTS(Real, loadAt(Floats m, int row, Column c, Real place), c.has(i) ? narrow::loadAt(m, row, 0, place.part[i]) : 0.0f)
BY_PARTS(Real, quotientOf(Real x, int divisor), narrow::quotientOf(x.part[i], divisor))
BY_PARTS(Real, choose(Mask condition, Real yes, Real no), condition.part[i] ? yes.part[i] : no.part[i])
BY_PARTS(Mask, isColumn(Column c, int column), c[i] == column)
BY_PARTS(Mask, isBefore(Column c, int column), c[i] < column)
BY_PARTS(Real, columnNumber(Column c), static_cast<float>(c[i]))
BY_PARTS(Real, inRow(Column c, Real x, float outside), c.has(i) ? x.part[i] : outside)
BY_PARTS(Real, uniformAt(Bits rowKey, Column c), uniformOne(rowKey, c[i]))

BY_PARTS(Real, absOf(Real x), fabs(x.part[i]))
BY_PARTS(Real, sqrtOf(Real x), sqrt(x.part[i]))
BY_PARTS(Real, expOf(Real x), exp(x.part[i]))
BY_PARTS(Real, logOf(Real x), log(x.part[i]))
BY_PARTS(Real, tanhOf(Real x), tanh(x.part[i]))
// clang-format on
#undef BY_PARTS

FORMULA void store(Floats m, int row, Column c, Real x) {
  EACH_PART {
    if (c.has(i)) m.data[Offset{row} * m.stride + c[i]] = x.part[i];
  }
}

FORMULA void claimAhead(Floats, int, Column) {}

FORMULA bool anyOf(Mask condition) {
  bool any = false;
  EACH_PART any |= condition.part[i];
  return any;
}

using dialect::maxLanes;
using dialect::sumLanes;

FORMULA float sumLanes(Work w, Real x) {
  float sum = 0;
  EACH_PART sum += x.part[i];
  return sumLanes(w, sum);
}

FORMULA float maxLanes(Work w, Real x) {
  float highest = -INFINITY;
  EACH_PART highest = fmaxf(highest, x.part[i]);
  return maxLanes(w, highest);
}

#undef EACH_PART
