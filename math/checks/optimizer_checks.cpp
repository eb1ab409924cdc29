#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "math/checks/trial.h"

namespace math::checks {
namespace {

constexpr float kRate = 0.125;
constexpr float kMomentum = 0.5;
constexpr float kL2 = 0.25;
constexpr float kClip = 1.5;
constexpr float kRho = 0.75;
constexpr float kRho2 = 0.875;
constexpr float kEpsilon = 0.0625;
constexpr int kStep = 9;

struct Element {
  double x, velocity, first, second;
  double g;
  int missed;

  double decayed() const { return std::pow(kRho, missed); }
  void scaledStep(double r) {
    velocity = kMomentum * velocity - kRate * r * (g + kL2 * x);
    x += velocity;
  }
  double meanSquare() { return first = decayed() * first + (1 - kRho) * g * g; }
  double adamMean() {
    g += kL2 * x;
    return first = kRho * first + (1 - kRho) * g;
  }
};

struct Method {
  const char* name;
  decltype(kernels::momentumStep) kernel;
  void (*step)(Element& e);
};

constexpr auto kMethods = std::to_array<Method>({
    {"momentumStep", kernels::momentumStep, [](Element& e) { e.scaledStep(1); }},
    {"sparseMomentumStep", kernels::sparseMomentumStep,
     [](Element& e) {
       for (int step = 1; step <= e.missed; ++step) {
         e.velocity = kRho * e.velocity - (step == e.missed ? kRate * e.g : 0);
         e.x += e.velocity;
       }
     }},
    {"adagradStep", kernels::adagradStep,
     [](Element& e) { e.scaledStep(1 / std::sqrt((e.first += e.g * e.g) + kEpsilon)); }},
    {"decayedAdagradStep", kernels::decayedAdagradStep,
     [](Element& e) { e.scaledStep(1 / std::sqrt(e.meanSquare() + kEpsilon)); }},
    {"rmspropStep", kernels::rmspropStep,
     [](Element& e) {
       e.second = e.decayed() * e.second + (1 - kRho) * e.g;
       e.scaledStep(1 / std::sqrt(e.meanSquare() - e.second * e.second + kEpsilon));
     }},
    {"adadeltaStep", kernels::adadeltaStep,
     [](Element& e) {
       e.first = kRho * e.first + (1 - kRho) * e.g * e.g;
       const double r = std::sqrt((e.second + kEpsilon) / (e.first + kEpsilon));
       e.second = kRho * e.second + (1 - kRho) * std::pow(r * e.g, 2);
       e.scaledStep(r);
     }},
    {"adamStep", kernels::adamStep,
     [](Element& e) {
       const double mean = e.adamMean();
       e.second = kRho2 * e.second + (1 - kRho2) * e.g * e.g;
       e.x -= kRate * mean / (std::sqrt(e.second) + kEpsilon);
     }},
    {"adamaxStep", kernels::adamaxStep,
     [](Element& e) {
       const double mean = e.adamMean();
       e.second = std::max(kRho2 * e.second, std::abs(e.g));
       e.x -= kRate * mean / e.second;
     }},
});

const Array& clockOf(Trial& t) {
  std::vector<int> clock(kClockWords);
  clock[kClockStep] = kStep;
  clock[kClockRate] = clock[kClockStepRate] = std::bit_cast<int>(kRate / 2);
  return t.ints(clock, kClockWords);
}

// The odd rows of a table, with the steps that have passed since each was stamped.
struct OddRows {
  explicit OddRows(Trial& t) : tableRows(2 * t.rows) {
    std::vector<int> odd(t.rows), then(tableRows);
    for (int r = 0; r < t.rows; ++r) odd[r] = 2 * r + 1;
    std::ranges::generate(then, [&] { return t.draw(kStep - 4, kStep); });
    ids = t.ints(odd);
    stamps = &t.ints(then);
    elapsed = t.ints(std::vector<int>(t.rows * size_t{kElapsedWords}), kElapsedWords);
    domain = t.input(t.columns);
    t.launch(kernels::countElapsed, domain.columnRange(0, 1), update(elapsed), update(*stamps), ids,
             clockOf(t));
  }
  int missed(int row) const { return kStep - stamps->id(row); }

  int tableRows;
  View ids, elapsed, domain;
  const Array* stamps;
};

void checkStep(Trial& t, const Method& method, bool byRows) {
  const OddRows odd(t);
  const int rows = odd.tableRows;
  const std::vector<int> starts = t.spanStarts(t.rows);
  const Array &x = t.table(rows, t.columns), &velocity = t.table(rows, t.columns);
  const Array &first = t.table(rows, t.columns, 1, 2), &second = t.table(rows, t.columns, 0.1, 0.5);
  const Array& mask = t.fixed(rows, t.columns, [&](int, int) { return t.draw(0, 5) > 0; });
  const Array& gradient = t.table(byRows ? starts.back() : rows, t.columns);
  const auto ifByRows = [&](const View& view) { return byRows ? view : View{}; };
  t.launch(method.kernel, byRows ? odd.domain : x.view, update(x), update(velocity), update(first),
           update(second), {}, update(gradient), ifByRows(t.ints(starts)), {}, {},
           ifByRows(odd.ids), mask, ifByRows(odd.elapsed), clockOf(t), 4, 0.5, kMomentum, kL2,
           kClip, kRho, kRho2, kEpsilon);
  const auto stepped = [&](int r, int c) {
    Element e{x(r, c), velocity(r, c), first(r, c), second(r, c), 0, byRows ? odd.missed(r) : 1};
    if (byRows && r % 2 == 0) return e;
    const double g = sumOver(byRows ? starts[r / 2] : r, byRows ? starts[r / 2 + 1] : r + 1,
                             [&](int k) { return gradient(k, c); });
    e.g = std::clamp<double>(g * mask(r, c), -kClip, kClip);
    method.step(e);
    return e;
  };
  t.expect(x, [&](int r, int c) { return stepped(r, c).x; });
  t.expect(velocity, [&](int r, int c) { return stepped(r, c).velocity; });
  t.expect(first, [&](int r, int c) { return stepped(r, c).first; });
  t.expect(second, [&](int r, int c) { return stepped(r, c).second; });
  t.expect(gradient, [&](int r, int c) { return byRows ? gradient(r, c) : 0; });
  t.expect(*odd.stamps, [&](int r, int) { return r % 2 == 1 ? kStep : odd.stamps->id(r); });
}

// With no velocity, mask, clipping or missed steps, for which a back end may have other code.
void checkPlainStep(Trial& t, const Method& method, bool byRows) {
  const OddRows odd(t);
  const int rows = odd.tableRows;
  const std::vector<int> starts = t.spanStarts(t.rows);
  std::vector<int> indices(starts.back() + 1);
  for (int& index : indices) index = t.draw(0, std::max(rows, 1));
  const Array &x = t.table(rows, t.columns), &gradient = t.table(rows, t.columns);
  const Array &first = t.table(rows, t.columns, 1, 2), &second = t.table(rows, t.columns, 0.1, 0.5);
  const auto ifByRows = [&](const View& view) { return byRows ? view : View{}; };
  t.launch(method.kernel, byRows ? odd.domain : x.view, update(x), {}, update(first),
           update(second), {}, update(gradient), ifByRows(t.ints(starts)),
           ifByRows(t.ints(indices)), {}, ifByRows(odd.ids), {}, {}, clockOf(t), 4, 0.5, kMomentum,
           kL2, 0, kRho, kRho2, kEpsilon);
  t.expect(x, [&](int r, int c) {
    Element e{x(r, c), 0, first(r, c), second(r, c), gradient(r, c), 1};
    if (byRows && r % 2 == 0) return e.x;
    if (byRows)
      e.g =
          sumOver(starts[r / 2], starts[r / 2 + 1], [&](int k) { return gradient(indices[k], c); });
    method.step(e);
    return e.x;
  });
}

void checkShrink(Trial& t) {
  const OddRows odd(t);
  const Array &x = t.table(odd.tableRows, t.columns),
              &scale = t.table(odd.tableRows, t.columns, 0, 2);
  t.launch(kernels::shrink, odd.domain, update(x), scale, odd.ids, odd.elapsed, clockOf(t), 2, 1.5,
           kL2);
  t.expect(x, [&](int r, int c) {
    const double s = r % 2 == 1 ? kRate * scale(r, c) * odd.missed(r) : 0;
    return std::copysign(std::max(std::abs(x(r, c)) - s * 1.5, 0.0), x(r, c)) / (1 + s * kL2);
  });
}

void checkCredit(Trial& t) {
  const OddRows odd(t);
  const Array &x = t.table(odd.tableRows, t.columns), &sum = t.table(odd.tableRows, t.columns);
  const Array& excess = t.table(odd.tableRows, t.columns);
  t.launch(kernels::creditAverage, odd.domain, update(sum), update(excess), x, odd.ids,
           odd.elapsed);
  t.expect(sum, [&](int r, int c) {
    return sum(r, c) + (r % 2 == 1 ? odd.missed(r) * x(r, c) - excess(r, c) : 0);
  });
  t.expect(excess, [&](int r, int c) { return r % 2 == 1 ? 0 : excess(r, c); });
}

}  // namespace

void addOptimizerChecks(Checks& checks) {
  for (const Method& method : kMethods) {
    addCheck(checks, method.name, [&](Trial& t) { checkStep(t, method, false); });
    addCheck(checks, std::string(method.name) + "ByRows",
             [&](Trial& t) { checkStep(t, method, true); });
    addCheck(checks, std::string(method.name) + "Plain",
             [&](Trial& t) { checkPlainStep(t, method, /*byRows=*/t.rows % 2 == 1); });
  }
  addCheck(checks, "shrink", checkShrink);
  addCheck(checks, "creditAverage", checkCredit);
}

}  // namespace math::checks
