// Kernels that treat the pixels of a channel alike.

// Row run * channels + channel of `sums` receives two sums over that channel in the live rows of
// a run of `length` rows: of a, and of a * (b - centres[channel]). `centres` is optional.
// Without `b`, they are of a - a0 and of its square, where a0 is the channel's first value: that
// keeps a variance exact however large the mean. Launched over the pixels of a plane.
KERNEL sumChannelRuns(Work w, Out sums, InAny a, InAny b, InAny centres, Ids liveRows, int rows,
                      int length, int channels) {
  const int channel = w.row % channels;
  const int begin = w.row / channels * length;
  const int end = lesserIndex(begin + length, idOr(liveRows, 0, rows));
  const Floats left = fromColumn(a, channel * w.columns);
  const Floats right = present(b) ? fromColumn(b, channel * w.columns) : left;
  const float leftCentre = present(b) ? 0.0f : at(left, 0, 0);
  const float rightCentre = present(centres) ? at(centres, 0, channel) : leftCentre;
  Real sum = 0.0f;
  Real products = 0.0f;
  for (int r = begin; r < end; ++r) {
    EACH_COLUMN(c) {
      const Real term = load(left, r, c) - leftCentre;
      sum = sum + inRow(c, term, 0.0f);
      products = products + inRow(c, term * (load(right, r, c) - rightCentre), 0.0f);
    }
  }
  putOne(w, sums, w.row, 0, sumLanes(w, sum));
  putOne(w, sums, w.row, 1, sumLanes(w, products));
}

FORMULA float totalOfRuns(Floats sums, int which, int channel, int channels, int runs) {
  float total = 0.0f;
  OVERLAPPED
  for (int run = 0; run < runs; ++run) total += at(sums, run * channels + channel, which);
  return total;
}

// y[channel] = the total of the second sums of sumChannelRuns. y is one fixed column.
KERNEL totalChannelProducts(Work w, Out y, InAny sums, int runs) {
  putOne(w, y, w.row, 0, totalOfRuns(sums, 1, w.row, w.rows, runs));
}

// Nearly every network has the power 0.75, for which roots are much faster.
FORMULA Real powerOfInverse(Real inverse, float power) {
  if (power != 0.75f) return expOf(power * logOf(inverse));
  const Real root = sqrtOf(inverse);
  return root * sqrtOf(root);
}

// With s = 1 + scale * the sum of x^2 over the channels from `below` under a pixel's own to
// `above` over it: factors = s^-power, y = x * factors and slopes = y / s. Both are optional.
KERNEL responseNormForward(Work whole, Out y, Out factors, Out slopes, In x, int pixels, int below,
                           int above, float scale, float power) {
  EACH_PLANE(whole, pixels) {
    const int channel = w.first / pixels;
    const int last = lesserIndex(above, w.columns / pixels - 1 - channel);
    EACH_COLUMN(c) {
      Real squares = 0.0f;
      for (int e = -lesserIndex(below, channel); e <= last; ++e) {
        const Real neighbour = load(fromColumn(x, e * pixels), w.row, c);
        squares = squares + neighbour * neighbour;
      }
      const Real inverse = 1.0f / (1.0f + scale * squares);
      const Real factor = powerOfInverse(inverse, power);
      const Real result = load(x, w.row, c) * factor;
      put(y, w.row, c, result);
      if (!present(factors)) continue;
      store(factors, w.row, c, factor);
      store(slopes, w.row, c, result * inverse);
    }
  }
}

KERNEL responseNormBackward(Work whole, Out dx, In dy, In factors, In slopes, In x, int pixels,
                            int below, int above, float scale, float power) {
  EACH_PLANE(whole, pixels) {
    const int channel = w.first / pixels;
    const int last = lesserIndex(below, w.columns / pixels - 1 - channel);
    EACH_COLUMN(c) {
      Real sum = 0.0f;
      for (int e = -lesserIndex(above, channel); e <= last; ++e) {
        sum = sum + load(fromColumn(dy, e * pixels), w.row, c) *
                        load(fromColumn(slopes, e * pixels), w.row, c);
      }
      put(dx, w.row, c,
          load(dy, w.row, c) * load(factors, w.row, c) -
              (2.0f * scale * power) * load(x, w.row, c) * sum);
    }
  }
}

// At each pixel: inverses = 1 / sqrt(1e-6 + the sum of x^2 over the channels), units = x * inverses
// and y = gains * units, where `gains` is a column. Launched over the pixels of a plane.
KERNEL crossChannelNormForward(Work w, Out y, Out units, Out inverses, In x, InAny gains,
                               int channels) {
  EACH_COLUMN(c) {
    Real squares = 1e-6f;
    for (int e = 0; e < channels; ++e) {
      const Real value = load(fromColumn(x, e * w.columns), w.row, c);
      squares = squares + value * value;
    }
    const Real inverse = inverseSqrtOf(squares);
    store(inverses, w.row, c, inverse);
    for (int e = 0; e < channels; ++e) {
      const Real unit = load(fromColumn(x, e * w.columns), w.row, c) * inverse;
      store(fromColumn(units, e * w.columns), w.row, c, unit);
      put(fromColumn(y, e * w.columns), w.row, c, at(gains, e, 0) * unit);
    }
  }
}

KERNEL crossChannelNormBackward(Work w, Out dx, In dy, In units, In inverses, InAny gains,
                                int channels) {
  EACH_COLUMN(c) {
    Real along = 0.0f;
    for (int e = 0; e < channels; ++e) {
      along = along + at(gains, e, 0) * load(fromColumn(dy, e * w.columns), w.row, c) *
                          load(fromColumn(units, e * w.columns), w.row, c);
    }
    for (int e = 0; e < channels; ++e) {
      const Real direct = at(gains, e, 0) * load(fromColumn(dy, e * w.columns), w.row, c);
      const Real unit = load(fromColumn(units, e * w.columns), w.row, c);
      put(fromColumn(dx, e * w.columns), w.row, c,
          (direct - unit * along) * load(inverses, w.row, c));
    }
  }
}
