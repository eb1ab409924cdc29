// The dialect in which a Real is a Highway vector of neighbouring columns. It is included once
// for each instruction set, inside that set's namespace, so it has no include guard.

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
constexpr int kLanes = hn::MaxLanes(Tag());

struct Real {
  FORMULA Real(Vector lanes) : v(lanes) {}               // NOLINT(google-explicit-constructor)
  FORMULA Real(float each) : v(hn::Set(Tag(), each)) {}  // NOLINT(google-explicit-constructor)
  Vector v;
};

struct Column {
  Offset first;
  Offset left;  // the columns from here to the end; fewer than kLanes in the last vector
};

#undef EACH_COLUMN
#define EACH_COLUMN(c) \
  for (Column c{w.first, w.end - w.first}; c.left > 0; c.first += kLanes, c.left -= kLanes)

FORMULA Real operator+(Real a, Real b) { return hn::Add(a.v, b.v); }
FORMULA Real operator-(Real a, Real b) { return hn::Sub(a.v, b.v); }
FORMULA Real operator*(Real a, Real b) { return hn::Mul(a.v, b.v); }
FORMULA Real operator/(Real a, Real b) { return hn::Div(a.v, b.v); }
FORMULA Real operator-(Real a) { return hn::Neg(a.v); }
FORMULA Mask operator<(Real a, Real b) { return hn::Lt(a.v, b.v); }
FORMULA Mask operator>(Real a, Real b) { return hn::Gt(a.v, b.v); }
FORMULA Mask operator==(Real a, Real b) { return hn::Eq(a.v, b.v); }
// Highway's own `Ne` is false for NaN on some targets.
FORMULA Mask operator!=(Real a, Real b) { return hn::Not(hn::Eq(a.v, b.v)); }

// It may read past the row, which is why CPU buffers end in a spare vector.
FORMULA Real load(Floats m, int row, Column c) {
  return hn::LoadU(Tag(), m.data + Offset{row} * m.stride + c.first);
}

// Places that are near together come from one or two vectors, which is much quicker than a gather.
FORMULA Real loadAt(Floats m, int row, Column c, Real place) {
  const hn::RebindToSigned<Tag> ints;
  const auto places = hn::ConvertTo(ints, place.v);
  const int first = hn::GetLane(places);
  const float* start = m.data + Offset{row} * m.stride + first;
  auto offsets = hn::Sub(places, hn::Set(ints, first));
  if (HWY_UNLIKELY(c.left < kLanes))
    offsets = hn::IfThenElseZero(hn::FirstN(ints, c.left), offsets);
  const auto vectors = hn::AndNot(hn::Set(ints, kLanes - 1), offsets);
  if (!hn::AllTrue(ints, hn::Eq(hn::AndNot(hn::Set(ints, kLanes), vectors), hn::Zero(ints)))) {
    return hn::GatherIndex(Tag(), start, offsets);
  }
  const auto lanes = hn::IndicesFromVec(Tag(), hn::Xor(offsets, vectors));
  const Vector front = hn::TableLookupLanes(hn::LoadU(Tag(), start), lanes);
  const Mask isInFront = hn::RebindMask(Tag(), hn::Eq(vectors, hn::Zero(ints)));
  if (hn::AllTrue(Tag(), isInFront)) return front;
  const Vector back = hn::TableLookupLanes(hn::LoadU(Tag(), start + kLanes), lanes);
  return hn::IfThenElse(isInFront, front, back);
}
FORMULA Real quotientOf(Real x, int divisor) {
  return hn::Floor((x / static_cast<float>(divisor)).v);
}

// Not a masked store: AMD's is microcoded, and SSE's rewrites a neighbour's elements.
FORMULA void store(Floats m, int row, Column c, Real x) {
  float* to = m.data + Offset{row} * m.stride + c.first;
  if (HWY_LIKELY(c.left >= kLanes)) return hn::StoreU(x.v, Tag(), to);
  HWY_ALIGN float lanes[kLanes];
  hn::Store(x.v, Tag(), lanes);
  const float* from = lanes;
#pragma GCC unroll 4
  for (int count = kLanes / 2; count > 0; count /= 2) {
    if ((c.left & count) == 0) continue;
    __builtin_memcpy(to, from, count * sizeof(float));
    to += count;
    from += count;
  }
}

// In a long sweep, one line that another core has read would hold up all later stores.
FORMULA void claimAhead(Floats m, int row, Column c) {
  constexpr Offset kFloatsAhead = 512;
  if (c.left <= kFloatsAhead) return;
  __builtin_prefetch(m.data + Offset{row} * m.stride + c.first + kFloatsAhead, 1);
}

FORMULA Real choose(Mask condition, Real yes, Real no) {
  return hn::IfThenElse(condition, yes.v, no.v);
}
FORMULA bool anyOf(Mask condition) { return !hn::AllFalse(Tag(), condition); }

// Highway's `Iota` fills an array lane by lane at each call.
FORMULA Real laneNumbers() {
  HWY_ALIGN static constexpr float kNumbers[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
  return hn::Load(Tag(), kNumbers);
}
FORMULA Real columnNumber(Column c) { return laneNumbers() + static_cast<float>(c.first); }
FORMULA Mask isColumn(Column c, int column) {
  return laneNumbers() == static_cast<float>(column - c.first);
}
FORMULA Mask isBefore(Column c, int column) {
  return laneNumbers() < static_cast<float>(column - c.first);
}
FORMULA Real inRow(Column c, Real x, float outside) {
  if (HWY_LIKELY(c.left >= kLanes)) return x;
  return choose(laneNumbers() < static_cast<float>(c.left), x, outside);
}

// `scramble` and `uniformOne`, for all lanes at once.
using BitsTag = hn::RebindToUnsigned<Tag>;
FORMULA hn::Vec<BitsTag> scrambleLanes(hn::Vec<BitsTag> x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(BitsTag(), 0x7feb352dU));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), hn::Set(BitsTag(), 0x846ca68bU));
  return hn::Xor(x, hn::ShiftRight<16>(x));
}
FORMULA Real uniformAt(Bits rowKey, Column c) {
  const hn::RebindToSigned<Tag> ints;
  const auto columns = hn::Add(hn::BitCast(BitsTag(), hn::ConvertTo(ints, laneNumbers().v)),
                               hn::Set(BitsTag(), static_cast<Bits>(c.first)));
  const auto bits = scrambleLanes(hn::Xor(hn::Set(BitsTag(), rowKey), scrambleLanes(columns)));
  return Real(hn::ConvertTo(Tag(), hn::BitCast(ints, hn::ShiftRight<8>(bits)))) * 0x1p-24f;
}

using dialect::sumLanes;
FORMULA float sumLanes(Work, Real x) { return hn::GetLane(hn::SumOfLanes(Tag(), x.v)); }
FORMULA float maxLanes(Work, Real x) { return hn::GetLane(hn::MaxOfLanes(Tag(), x.v)); }

FORMULA Real absOf(Real x) { return hn::Abs(x.v); }
FORMULA Real sqrtOf(Real x) { return hn::Sqrt(x.v); }

// Highway's functions give wrong finite values outside their ranges, so these supply the ends.
// `x + infinity` is infinite or NaN, just as x is large or NaN.
FORMULA Real expOf(Real x) {
  return choose(x < 88.72284f, hn::Exp(Tag(), hn::Max(x.v, Real(-104.0f).v)), x + INFINITY);
}
FORMULA Real logOf(Real x) {
  const Real outside = choose(x == 0.0f, -INFINITY, choose(x < 0.0f, NAN, x));
  return choose(hn::And(x > 0.0f, x < INFINITY), hn::Log(Tag(), x.v), outside);
}

// A minimax fit of tanh(x) / x on [0, 9], with a relative error of 2.2e-8 before rounding. It
// is much shorter than Highway's, and tanh is every fc layer's default.
FORMULA Real tanhOf(Real x) {
  const Real s = x * x;
  const Real top =
      1.0f + s * (0.133839802f + s * (3.49899595e-3f + s * (2.06612607e-5f + s * 1.34198198e-8f)));
  const Real bottom =
      1.0f + s * (0.467173016f + s * (2.58902059e-2f + s * (3.29103817e-4f + s * 7.80472839e-7f)));
  const Real size = absOf(x) * top / bottom;
  return hn::CopySignToAbs(choose(hn::Or(s > 81.0f, size > 1.0f), 1.0f, size).v, x.v);
}
