// Parameter updates. With `rowIds` a launch covers just those rows of a table; without, all rows.

// Reports how many steps have passed since each row's stamp, and stamps it with this step.
// Unsigned arithmetic keeps the differences right when the step number wraps.
KERNEL countElapsed(Work w, IdsOut elapsed, IdsOutAny stamps, Ids rowIds, Ids clock) {
  const int row = idOr(rowIds, w.row, w.row);
  const int now = idAt(clock, 0, kClockStep);
  const int then = idAt(stamps, row, 0);
  putId(w, elapsed, w.row, kElapsedSteps, (int)((Bits)now - (Bits)then));
  putId(w, elapsed, w.row, kElapsedIsFirst, then == 0);
  putId(w, stamps, row, 0, now);
}

// The constants of a row's step.
typedef struct {  // NOLINT(modernize-use-using): also OpenCL C
  int missed;     // steps since this row's previous one
  int isFirst;    // it has had none
  float decayed;  // rho to the power of `missed`
  float rate, momentum, l2, rho, rho2, epsilon;
} Update;

// A value with its state. Absent state is 0.
typedef struct {  // NOLINT(modernize-use-using): also OpenCL C
  Real x, velocity, first, second, scale;
} Element;

// Each rule gives an element after a step with gradient g. Most end in this one.
FORMULA Element scaledStep(Update u, Element e, Real g, Real scale) {
  e.scale = scale;
  e.velocity = u.momentum * e.velocity - u.rate * scale * (g + u.l2 * e.x);
  e.x = e.x + e.velocity;
  return e;
}

FORMULA Real meanSquare(Update u, Element e, Real g) {
  return u.decayed * e.first + (u.isFirst ? 1.0f : 1.0f - u.rho) * (g * g);
}

FORMULA Real blend(float keep, Real old, Real fresh) { return keep * old + (1.0f - keep) * fresh; }

FORMULA Element momentumRule(Update u, Element e, Real g) { return scaledStep(u, e, g, 1.0f); }

// The row has drifted by its velocity during each step that it missed.
FORMULA Element sparseMomentumRule(Update u, Element e, Real g) {
  const float drift = u.rho == 1.0f ? (float)u.missed : u.rho * (1.0f - u.decayed) / (1.0f - u.rho);
  e.x = e.x + drift * e.velocity - u.rate * g;
  e.velocity = u.decayed * e.velocity - u.rate * g;
  return e;
}

FORMULA Element adagradRule(Update u, Element e, Real g) {
  e.first = e.first + g * g;
  return scaledStep(u, e, g, inverseSqrtOf(e.first + u.epsilon));
}

FORMULA Element decayedAdagradRule(Update u, Element e, Real g) {
  e.first = meanSquare(u, e, g);
  return scaledStep(u, e, g, inverseSqrtOf(e.first + u.epsilon));
}

FORMULA Element rmspropRule(Update u, Element e, Real g) {
  e.first = meanSquare(u, e, g);
  e.second = u.decayed * e.second + (1.0f - u.rho) * g;
  // Rounding can take the variance of a constant gradient below 0.
  const Real variance = atLeast(e.first - e.second * e.second, 0.0f);
  return scaledStep(u, e, g, inverseSqrtOf(variance + u.epsilon));
}

FORMULA Element adadeltaRule(Update u, Element e, Real g) {
  e.first = blend(u.rho, e.first, g * g);
  const Real scale = sqrtOf((e.second + u.epsilon) / (e.first + u.epsilon));
  e.second = blend(u.rho, e.second, (scale * g) * (scale * g));
  return scaledStep(u, e, g, scale);
}

FORMULA Element adamRule(Update u, Element e, Real gradient) {
  const Real g = gradient + u.l2 * e.x;
  e.first = blend(u.rho, e.first, g);
  e.second = blend(u.rho2, e.second, g * g);
  e.x = e.x - u.rate * e.first / (sqrtOf(e.second) + u.epsilon);
  return e;
}

FORMULA Element adamaxRule(Update u, Element e, Real gradient) {
  const Real g = gradient + u.l2 * e.x;
  e.first = blend(u.rho, e.first, g);
  e.second = atLeast(absOf(g), u.rho2 * e.second);
  e.x = choose(e.second == 0.0f, e.x, e.x - u.rate * e.first / e.second);
  return e;
}

FORMULA Real loadIf(bool isThere, Floats m, int row, Column c) {
  Real x = 0.0f;
  if (isThere) x = load(m, row, c);
  return x;
}

// Takes a summed gradient and leaves zero. Most of a large table's is zero already.
FORMULA Real takeGradient(Floats gradient, int row, Column c) {
  claimAhead(gradient, row, c);
  const Real g = load(gradient, row, c);
  if (anyOf(g != 0.0f)) store(gradient, row, c, 0.0f);
  return g;
}

FORMULA Real maskAndClip(Real g, Floats mask, int row, Column c, float clip) {
  if (present(mask)) g = g * load(mask, row, c);
  return clip > 0.0f ? clampTo(g, -clip, clip) : g;
}

// The rate is a word of the clock times `rateFactor`, and after the first step also times
// `laterFactor`. `elapsed` is present if the rule catches up on missed steps.
FORMULA Update updateOf(Work w, Ints elapsed, Ints clock, int rateWord, float rateFactor,
                        float laterFactor, float momentum, float l2, float rho, float rho2,
                        float epsilon) {
  const int isFirstStep = idAt(clock, 0, kClockStep) == 1;
  const float rate = asFloat(idAt(clock, 0, rateWord)) * rateFactor;
  const int missed = present(elapsed) ? idAt(elapsed, w.row, kElapsedSteps) : 1;
  const Update u = {missed,
                    present(elapsed) ? idAt(elapsed, w.row, kElapsedIsFirst) : isFirstStep,
                    missed == 1 ? rho : pow(rho, (float)missed),
                    isFirstStep ? rate : rate * laterFactor,
                    momentum,
                    l2,
                    rho,
                    rho2,
                    epsilon};
  return u;
}

// What the kernel of every rule takes, and how it starts. A row's gradient is its sparse row times
// `gradient` if there are `starts`, and otherwise the launch's row of `gradient`.
#define UPDATE_PARAMETERS                                                                    \
  Work w, OutAny value, OutAny velocity, OutAny first, OutAny second, OutAny scale,          \
      OutAny gradient, Ids starts, Ids indices, InAny weights, Ids rowIds, InAny mask,       \
      Ids elapsed, Ids clock, float rateFactor, float laterFactor, float momentum, float l2, \
      float clip, float rho, float rho2, float epsilon
#define START_UPDATE(rateWord)                                                                  \
  prefetchForUpdate(w, value, rowIds);                                                          \
  if (present(starts)) prefetchEntries(w, gradient, starts, indices);                           \
  const int row = idOr(rowIds, w.row, w.row);                                                   \
  const int begin = idOr(starts, w.row, 0);                                                     \
  const int end = idOr(starts, w.row + 1, 0);                                                   \
  const Update u = updateOf(w, elapsed, clock, rateWord, rateFactor, laterFactor, momentum, l2, \
                            rho, rho2, epsilon)

// All of an element is loaded before anything is stored, so that the loads overlap.
#define UPDATE_KERNEL(name, statistics, rateWord)                                               \
  KERNEL name##Step(UPDATE_PARAMETERS) {                                                        \
    START_UPDATE(rateWord);                                                                     \
    EACH_COLUMN(c) {                                                                            \
      claimAhead(value, row, c);                                                                \
      const Element before = {load(value, row, c), loadIf(present(velocity), velocity, row, c), \
                              loadIf((statistics) > 0, first, row, c),                          \
                              loadIf((statistics) > 1, second, row, c), 1.0f};                  \
      const Real g = present(starts) ? sumOfEntries(gradient, indices, weights, begin, end, c)  \
                                     : takeGradient(gradient, w.row, c);                        \
      const Element after = name##Rule(u, before, maskAndClip(g, mask, row, c, clip));          \
      store(value, row, c, after.x);                                                            \
      if (present(velocity)) store(velocity, row, c, after.velocity);                           \
      if ((statistics) > 0) store(first, row, c, after.first);                                  \
      if ((statistics) > 1) store(second, row, c, after.second);                                \
      if (present(scale)) store(scale, row, c, after.scale);                                    \
    }                                                                                           \
  }

UPDATE_KERNEL(momentum, 0, kClockRate)
UPDATE_KERNEL(sparseMomentum, 0, kClockRate)
UPDATE_KERNEL(adagrad, 1, kClockRate)
UPDATE_KERNEL(decayedAdagrad, 1, kClockRate)
UPDATE_KERNEL(rmsprop, 2, kClockRate)
UPDATE_KERNEL(adadelta, 2, kClockRate)
UPDATE_KERNEL(adam, 2, kClockStepRate)
UPDATE_KERNEL(adamax, 2, kClockStepRate)

FORMULA Real shrunk(Real x, Real s, float l1, float l2) {
  const Real size = atLeast(absOf(x) - s * l1, 0.0f) / (1.0f + s * l2);
  return choose(x < 0.0f, -size, size);
}

FORMULA float rateOwed(Work w, Ints elapsed, Ints clock, float rateFactor) {
  return asFloat(idAt(clock, 0, kClockRate)) * rateFactor * (float)idOr(elapsed, w.row, 1);
}

// Pays the decay of the elapsed steps (of one, without `elapsed`) all at once:
//   s = rate * scale * steps;  x = sign(x) * max(|x| - s * l1, 0) / (1 + s * l2)
KERNEL shrink(Work w, OutAny value, InAny scale, Ids rowIds, Ids elapsed, Ids clock,
              float rateFactor, float l1, float l2) {
  const int row = idOr(rowIds, w.row, w.row);
  const float owed = rateOwed(w, elapsed, clock, rateFactor);
  EACH_COLUMN(c) {
    Real s = owed;
    if (present(scale)) s = s * load(scale, row, c);
    store(value, row, c, shrunk(load(value, row, c), s, l1, l2));
  }
}

// sum += steps * value, with Kahan's compensation: `excess` is what rounding has added.
KERNEL creditAverage(Work w, OutAny sum, OutAny excess, InAny value, Ids rowIds, Ids elapsed) {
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
