// For each activation, two kernels:
//   nameForward    u = value(z), where z = x + bias. `zKept` receives z if it is present.
//   nameBackward   g = gradient(g, u, z) in place. Only abs and square read z.
#define ACTIVATION(name, value, gradient)                                                      \
  KERNEL name##Forward(Work w, Out y, Out zKept, In x, InAny bias) {                           \
    EACH_COLUMN(c) {                                                                           \
      const Real z = present(bias) ? load(x, w.row, c) + load(bias, 0, c) : load(x, w.row, c); \
      if (present(zKept)) store(zKept, w.row, c, z);                                           \
      store(y, w.row, c, value);                                                               \
    }                                                                                          \
  }                                                                                            \
  FORMULA Real name##Gradient(Real g, MAYBE_UNUSED Real u, MAYBE_UNUSED Real z) {              \
    return gradient;                                                                           \
  }                                                                                            \
  KERNEL name##Backward(Work w, Out dy, In y, In zKept) {                                      \
    EACH_COLUMN(c) {                                                                           \
      const Real u = load(y, w.row, c);                                                        \
      const Real z = present(zKept) ? load(zKept, w.row, c) : u;                               \
      store(dy, w.row, c, name##Gradient(load(dy, w.row, c), u, z));                           \
    }                                                                                          \
  }

// The clamps keep the logarithms in the costs finite. Where a derivative can be infinite, a
// gradient of 0 stays 0.
// clang-format off
ACTIVATION(linear, z, g)
ACTIVATION(sigmoid, 1.0f / (1.0f + expOf(-clampTo(z, -40.0f, 13.0f))), g * u * (1.0f - u))
ACTIVATION(tanh, tanhOf(z), g * (1.0f - u * u))
ACTIVATION(stanh, 1.7159f * tanhOf(z * (2.0f / 3.0f)),
           g * (2.0f / 3.0f) * (1.7159f - u * u * (1.0f / 1.7159f)))
ACTIVATION(softsign, z / (1.0f + absOf(z)), g * (1.0f - absOf(u)) * (1.0f - absOf(u)))
ACTIVATION(relu, atLeast(z, 0.0f), choose(u > 0.0f, g, 0.0f))
ACTIVATION(brelu, clampTo(z, 0.0f, 24.0f), choose(u > 0.0f, choose(u < 24.0f, g, 0.0f), 0.0f))
ACTIVATION(softrelu, logOf(1.0f + expOf(clampTo(z, -40.0f, 40.0f))), g * (1.0f - expOf(-u)))
ACTIVATION(abs, absOf(z), choose(z > 0.0f, g, choose(z < 0.0f, -g, 0.0f)))
ACTIVATION(square, z * z, 2.0f * g * z)
ACTIVATION(exponential, expOf(z), g * u)
ACTIVATION(log, logOf(z), choose(g == 0.0f, g, g * expOf(-u)))
ACTIVATION(sqrt, sqrtOf(z), choose(g == 0.0f, g, g / (2.0f * u)))
ACTIVATION(reciprocal, 1.0f / z, -g * u * u)
// clang-format on
#undef ACTIVATION

KERNEL softmaxForward(Work w, Out y, Out zKept, In x, InAny bias) {
  Real highest = -INFINITY;
  EACH_COLUMN(c) {
    const Real z = present(bias) ? load(x, w.row, c) + load(bias, 0, c) : load(x, w.row, c);
    if (present(zKept)) store(zKept, w.row, c, z);
    store(y, w.row, c, z);
    highest = atLeast(highest, inRow(c, z, -INFINITY));
  }
  const float top = maxLanes(w, highest);
  Real sum = 0.0f;
  EACH_COLUMN(c) {
    const Real e = expOf(atLeast(load(y, w.row, c) - top, -64.0f));
    store(y, w.row, c, e);
    sum = sum + inRow(c, e, 0.0f);
  }
  const float total = sumLanes(w, sum);
  EACH_COLUMN(c) { store(y, w.row, c, load(y, w.row, c) / total); }
}

KERNEL softmaxBackward(Work w, Out dy, In y, MAYBE_UNUSED In zKept) {
  Real sum = 0.0f;
  EACH_COLUMN(c) { sum = sum + inRow(c, load(dy, w.row, c) * load(y, w.row, c), 0.0f); }
  const float mean = sumLanes(w, sum);
  EACH_COLUMN(c) { store(dy, w.row, c, load(y, w.row, c) * (load(dy, w.row, c) - mean)); }
}
