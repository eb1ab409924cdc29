// Parameter updates. With `rowIds` a launch covers just those rows of a table; without, all rows.

// Reports how many steps have passed since each row's stamp, and stamps it with this step.
// Unsigned arithmetic keeps the differences right when the step number wraps.
KERNEL countElapsed(Work w, IdsOut elapsed, IdsOut stamps, Ids rowIds, Ids clock) {
  const int row = idOr(rowIds, w.row, w.row);
  const int now = idAt(clock, 0, kClockStep);
  const int then = idAt(stamps, row, 0);
  putId(w, elapsed, w.row, kElapsedSteps, (int)((Bits)now - (Bits)then));
  putId(w, elapsed, w.row, kElapsedIsFirst, then == 0);
  putId(w, stamps, row, 0, now);
}

// Where an element's state is, and the constants of its step.
typedef struct {  // NOLINT(modernize-use-using): also OpenCL C
  Floats velocity, first, second, scale;
  int row;
  int missed;     // steps since this row's previous one
  int isFirst;    // it has had none
  float decayed;  // rho to the power of `missed`
  float rate, momentum, l2, rho, rho2, epsilon;
} Update;

// v = momentum * v - rate * r * (g + l2 * x); x + v is the new value.
FORMULA Real scaledStep(Update u, Column c, Real x, Real g, Real r) {
  Real v = -u.rate * r * (g + u.l2 * x);
  if (present(u.velocity)) {
    v = v + u.momentum * load(u.velocity, u.row, c);
    store(u.velocity, u.row, c, v);
  }
  if (present(u.scale)) store(u.scale, u.row, c, r);
  return x + v;
}

// state = keep * state + fresh * x
FORMULA Real blendInto(Floats state, int row, Column c, float keep, float fresh, Real x) {
  const Real blended = keep * load(state, row, c) + fresh * x;
  store(state, row, c, blended);
  return blended;
}

FORMULA Real meanSquare(Update u, Column c, Real g) {
  return blendInto(u.first, u.row, c, u.decayed, u.isFirst ? 1.0f : 1.0f - u.rho, g * g);
}

// Each rule gives the new value of an element x with gradient g.
FORMULA Real momentumRule(Update u, Column c, Real x, Real g) {
  return scaledStep(u, c, x, g, 1.0f);
}

// The row has drifted by its velocity during each step that it missed.
FORMULA Real sparseMomentumRule(Update u, Column c, Real x, Real g) {
  const float drift = u.rho == 1.0f ? (float)u.missed : u.rho * (1.0f - u.decayed) / (1.0f - u.rho);
  const Real v = load(u.velocity, u.row, c);
  store(u.velocity, u.row, c, u.decayed * v - u.rate * g);
  return x + drift * v - u.rate * g;
}

FORMULA Real adagradRule(Update u, Column c, Real x, Real g) {
  const Real squares = blendInto(u.first, u.row, c, 1.0f, 1.0f, g * g);
  return scaledStep(u, c, x, g, 1.0f / sqrtOf(squares + u.epsilon));
}

FORMULA Real decayedAdagradRule(Update u, Column c, Real x, Real g) {
  return scaledStep(u, c, x, g, 1.0f / sqrtOf(meanSquare(u, c, g) + u.epsilon));
}

// Rounding can take the variance of a constant gradient below 0.
FORMULA Real rmspropRule(Update u, Column c, Real x, Real g) {
  const Real mean = blendInto(u.second, u.row, c, u.decayed, 1.0f - u.rho, g);
  const Real variance = atLeast(meanSquare(u, c, g) - mean * mean, 0.0f);
  return scaledStep(u, c, x, g, 1.0f / sqrtOf(variance + u.epsilon));
}

FORMULA Real adadeltaRule(Update u, Column c, Real x, Real g) {
  const Real squares = blendInto(u.first, u.row, c, u.rho, 1.0f - u.rho, g * g);
  const Real r = sqrtOf((load(u.second, u.row, c) + u.epsilon) / (squares + u.epsilon));
  blendInto(u.second, u.row, c, u.rho, 1.0f - u.rho, (r * g) * (r * g));
  return scaledStep(u, c, x, g, r);
}

FORMULA Real adamRule(Update u, Column c, Real x, Real gradient) {
  const Real g = gradient + u.l2 * x;
  const Real mean = blendInto(u.first, u.row, c, u.rho, 1.0f - u.rho, g);
  const Real squares = blendInto(u.second, u.row, c, u.rho2, 1.0f - u.rho2, g * g);
  return x - u.rate * mean / (sqrtOf(squares) + u.epsilon);
}

FORMULA Real adamaxRule(Update u, Column c, Real x, Real gradient) {
  const Real g = gradient + u.l2 * x;
  const Real mean = blendInto(u.first, u.row, c, u.rho, 1.0f - u.rho, g);
  const Real peak = atLeast(absOf(g), u.rho2 * load(u.second, u.row, c));
  store(u.second, u.row, c, peak);
  return choose(peak == 0.0f, x, x - u.rate * mean / peak);
}

FORMULA void prefetchUpdate(Work w, Floats value, Ints rowIds) {
  const int ahead = w.row + lookAhead(w);
  // A table's state lies beside its values, so this fetches both.
  if (PREFETCHES && present(rowIds) && ahead < w.rows) {
    prefetchRow(value, idAt(rowIds, ahead, 0), value.stride);
  }
}

// Takes a summed gradient and leaves zero. Most of a large table's is zero already.
FORMULA Real takeGradient(Floats gradient, int row, Column c) {
  const Real g = load(gradient, row, c);
  if (anyOf(g != 0.0f)) store(gradient, row, c, 0.0f);
  return g;
}

FORMULA Real maskAndClip(Real g, Floats mask, int row, Column c, float clip) {
  if (present(mask)) g = g * load(mask, row, c);
  return clip > 0.0f ? clampTo(g, -clip, clip) : g;
}

// One kernel for each rule. A row's gradient is its sparse row times `gradient` if there are
// `starts`, and otherwise the launch's row of `gradient`. `elapsed` is present if the rule catches
// up on missed steps. The rate is the clock's times `rateFactor`, and after the first step also
// times `laterFactor`.
#define UPDATE_KERNEL(name)                                                                        \
  KERNEL name##Step(Work w, Out value, Out velocity, Out first, Out second, Out scale,             \
                    Out gradient, Ids starts, Ids indices, In weights, Ids rowIds, In mask,        \
                    Ids elapsed, Ids clock, float rateFactor, float laterFactor, float momentum,   \
                    float l2, float clip, float rho, float rho2, float epsilon) {                  \
    prefetchUpdate(w, value, rowIds);                                                              \
    const int isFirstStep = idAt(clock, 0, kClockStep) == 1;                                       \
    const int missed = present(elapsed) ? idAt(elapsed, w.row, kElapsedSteps) : 1;                 \
    const Update u = {                                                                             \
        velocity,                                                                                  \
        first,                                                                                     \
        second,                                                                                    \
        scale,                                                                                     \
        idOr(rowIds, w.row, w.row),                                                                \
        missed,                                                                                    \
        present(elapsed) ? idAt(elapsed, w.row, kElapsedIsFirst) : isFirstStep,                    \
        missed == 1 ? rho : pow(rho, (float)missed),                                               \
        asFloat(idAt(clock, 0, kClockStepRate)) * rateFactor * (isFirstStep ? 1.0f : laterFactor), \
        momentum,                                                                                  \
        l2,                                                                                        \
        rho,                                                                                       \
        rho2,                                                                                      \
        epsilon};                                                                                  \
    const int begin = idOr(starts, w.row, 0);                                                      \
    const int end = idOr(starts, w.row + 1, 0);                                                    \
    EACH_COLUMN(c) {                                                                               \
      const Real x = load(value, u.row, c);                                                        \
      const Real g = present(starts) ? sumOfEntries(gradient, indices, weights, begin, end, c)     \
                                     : takeGradient(gradient, w.row, c);                           \
      store(value, u.row, c, name##Rule(u, c, x, maskAndClip(g, mask, u.row, c, clip)));           \
    }                                                                                              \
  }

UPDATE_KERNEL(momentum)
UPDATE_KERNEL(sparseMomentum)
UPDATE_KERNEL(adagrad)
UPDATE_KERNEL(decayedAdagrad)
UPDATE_KERNEL(rmsprop)
UPDATE_KERNEL(adadelta)
UPDATE_KERNEL(adam)
UPDATE_KERNEL(adamax)
#undef UPDATE_KERNEL

// Pays the decay of the elapsed steps (of one, without `elapsed`) all at once:
//   s = rate * scale * steps;  x = sign(x) * max(|x| - s * l1, 0) / (1 + s * l2)
KERNEL shrink(Work w, Out value, In scale, Ids rowIds, Ids elapsed, Ids clock, float rateFactor,
              float l1, float l2) {
  const int row = idOr(rowIds, w.row, w.row);
  const float owed =
      asFloat(idAt(clock, 0, kClockRate)) * rateFactor * (float)idOr(elapsed, w.row, 1);
  EACH_COLUMN(c) {
    Real s = owed;
    if (present(scale)) s = s * load(scale, row, c);
    const Real x = load(value, row, c);
    const Real size = atLeast(absOf(x) - s * l1, 0.0f) / (1.0f + s * l2);
    store(value, row, c, choose(x < 0.0f, -size, size));
  }
}

// sum += steps * value, with Kahan's compensation: `excess` is what rounding has added.
KERNEL creditAverage(Work w, Out sum, Out excess, In value, Ids rowIds, Ids elapsed) {
  const int row = idOr(rowIds, w.row, w.row);
  const float steps = (float)idOr(elapsed, w.row, 1);
  EACH_COLUMN(c) {
    const Real before = load(sum, row, c);
    const Real term = steps * load(value, row, c) - load(excess, row, c);
    const Real after = before + term;
    store(excess, row, c, (after - before) - term);
    store(sum, row, c, after);
  }
}
