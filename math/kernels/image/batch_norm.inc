// Batch normalisation: y = (x - means) * factors + shifts, by channel. `sums` are those of
// sumChannelRuns, and the kernels that read them are launched over one row of channels.

FORMULA float shareOfBatch(Ints liveRows, int rows, int pixels) {
  const int live = idOr(liveRows, 0, rows);
  return live == 0 ? 0.0f : 1.0f / ((float)live * (float)pixels);
}

// The mean and the biased variance of x. The moving ones are optional, and keep the share `kept`
// of their values; a batch without rows leaves them alone.
KERNEL batchNormMeasure(Work w, Out means, Out variances, Out movingMeans, Out movingVariances,
                        InAny sums, InAny x, Ids liveRows, int rows, int pixels, int runs,
                        float kept) {
  const float share = shareOfBatch(liveRows, rows, pixels);
  for (int e = w.first; e < w.end; e += w.step) {
    const float shifted = share * totalOfRuns(sums, 0, e, w.columns, runs);
    const float spread = share * totalOfRuns(sums, 1, e, w.columns, runs) - shifted * shifted;
    const float mean = share == 0.0f ? 0.0f : at(x, 0, e * pixels) + shifted;
    const float variance = spread < 0.0f ? 0.0f : spread;
    putPixel(means, 0, e, mean);
    putPixel(variances, 0, e, variance);
    if (!present(movingMeans) || share == 0.0f) continue;
    putPixel(movingMeans, 0, e, kept * at(movingMeans, 0, e) + (1.0f - kept) * mean);
    putPixel(movingVariances, 0, e, kept * at(movingVariances, 0, e) + (1.0f - kept) * variance);
  }
}

// inverses = 1 / sqrt(variances + epsilon), and factors = scales * inverses
KERNEL batchNormFactors(Work w, Out factors, Out inverses, In variances, In scales, float epsilon) {
  EACH_COLUMN(c) {
    const Real inverse = inverseSqrtOf(atLeast(load(variances, w.row, c), 0.0f) + epsilon);
    store(inverses, w.row, c, inverse);
    store(factors, w.row, c, inverse * load(scales, w.row, c));
  }
}

// `shifts` is optional.
KERNEL batchNormForward(Work whole, Out y, In x, InAny means, InAny factors, InAny shifts,
                        int pixels) {
  EACH_CHANNEL(whole, pixels) {
    const int e = w.first / pixels;
    EACH_COLUMN(c) {
      Real z =
          (load(x, w.row, c) - ofChannel(means, e, pixels, c)) * ofChannel(factors, e, pixels, c);
      if (present(shifts)) z = z + ofChannel(shifts, e, pixels, c);
      put(y, w.row, c, z);
    }
  }
}

// From the sums of dy and of dy * (x - means): what batchNormBackward takes from dy, and the
// gradients of the parameters, which are optional.
KERNEL batchNormGradients(Work w, Out levels, Out slopes, Out dScales, Out dShifts, InAny sums,
                          In inverses, Ids liveRows, int rows, int pixels, int runs) {
  const float share = shareOfBatch(liveRows, rows, pixels);
  for (int e = w.first; e < w.end; e += w.step) {
    const float dShift = totalOfRuns(sums, 0, e, w.columns, runs);
    const float dScale = totalOfRuns(sums, 1, e, w.columns, runs) * at(inverses, 0, e);
    putPixel(levels, 0, e, share * dShift);
    putPixel(slopes, 0, e, share * dScale * at(inverses, 0, e));
    if (present(dScales)) putPixel(dScales, 0, e, dScale);
    if (present(dShifts)) putPixel(dShifts, 0, e, dShift);
  }
}

// dx = factors * (dy - levels - slopes * (x - means))
KERNEL batchNormBackward(Work whole, Out dx, In dy, In x, InAny means, InAny factors, InAny levels,
                         InAny slopes, int pixels) {
  EACH_CHANNEL(whole, pixels) {
    const int e = w.first / pixels;
    EACH_COLUMN(c) {
      const Real centred = load(x, w.row, c) - ofChannel(means, e, pixels, c);
      const Real explained =
          ofChannel(levels, e, pixels, c) + ofChannel(slopes, e, pixels, c) * centred;
      put(dx, w.row, c, ofChannel(factors, e, pixels, c) * (load(dy, w.row, c) - explained));
    }
  }
}
