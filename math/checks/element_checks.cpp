#include <algorithm>
#include <array>
#include <cmath>

#include "math/checks/trial.h"

namespace math::checks {
namespace {

struct Activation {
  const char* name;
  decltype(kernels::linearForward) forward;
  decltype(kernels::linearBackward) backward;
  double (*value)(double z);
  double lowest = -3;
};

#define PADDLE_KERNEL_PAIR(name) #name, kernels::name##Forward, kernels::name##Backward
constexpr auto kActivations = std::to_array<Activation>({
    {PADDLE_KERNEL_PAIR(linear), [](double z) { return z; }},
    {PADDLE_KERNEL_PAIR(sigmoid),
     [](double z) { return 1 / (1 + std::exp(-std::clamp(z, -40., 13.))); }},
    {PADDLE_KERNEL_PAIR(tanh), [](double z) { return std::tanh(z); }},
    {PADDLE_KERNEL_PAIR(stanh), [](double z) { return 1.7159 * std::tanh(2 * z / 3); }},
    {PADDLE_KERNEL_PAIR(softsign), [](double z) { return z / (1 + std::abs(z)); }},
    {PADDLE_KERNEL_PAIR(relu), [](double z) { return std::max(z, 0.); }},
    {PADDLE_KERNEL_PAIR(brelu), [](double z) { return std::clamp(z, 0., 24.); }},
    {PADDLE_KERNEL_PAIR(softrelu),
     [](double z) { return std::log1p(std::exp(std::clamp(z, -40., 40.))); }},
    {PADDLE_KERNEL_PAIR(abs), [](double z) { return std::abs(z); }},
    {PADDLE_KERNEL_PAIR(square), [](double z) { return z * z; }},
    {PADDLE_KERNEL_PAIR(exponential), [](double z) { return std::exp(z); }},
    {PADDLE_KERNEL_PAIR(log), [](double z) { return std::log(z); }, 0.5},
    {PADDLE_KERNEL_PAIR(sqrt), [](double z) { return std::sqrt(z); }, 0.5},
    {PADDLE_KERNEL_PAIR(reciprocal), [](double z) { return 1 / z; }, 0.5},
});
#undef PADDLE_KERNEL_PAIR

void checkActivation(Trial& t, const Activation& activation) {
  const Array& x = t.input(t.columns, activation.lowest, 3);
  const Array& bias = t.table(1, t.columns, 0, 0.5);
  const Array& y = t.output(t.columns);
  const Array& kept = t.output(t.columns);
  const Array& dy = t.input(t.columns);
  t.map(activation.forward, assign(y), assign(kept), x, bias);
  t.map(activation.backward, update(dy), y, kept);

  constexpr double kEdges[] = {0, 1e-20, -1, 12, 30, 88.5, 200, -200, 1e30, -1e30, NAN};
  const Array& edges =
      t.fixed(1, t.columns, [&](int, int c) { return kEdges[c % std::size(kEdges)]; });
  t.map(activation.forward, assign(edges), {}, edges, {});

  const auto z = [&](int r, int c) { return x(r, c) + bias(0, c); };
  t.expectAssigned(y, [&](int r, int c) { return activation.value(z(r, c)); });
  t.expectAssigned(kept, z);
  t.expect(dy, [&](int r, int c) {
    constexpr double kStep = 1e-7;
    return dy(r, c) * (activation.value(z(r, c) + kStep) - activation.value(z(r, c) - kStep)) /
           (2 * kStep);
  });
  t.expect(edges, [&](int r, int c) { return activation.value(edges(r, c)); });
}

void checkDropOut(Trial& t) {
  constexpr float kRate = 0.3F;
  constexpr int kSalt = 5;
  constexpr int kSeed = 77;
  std::vector<int> clock(kClockWords);
  clock[kClockRandom] = kSeed;
  const Array& x = t.input(t.columns);
  const Array& y = t.output(t.columns);
  t.map(kernels::dropOut, t.to(y), x, t.ints(clock, kClockWords), {}, kSalt, kRate);
  // Every device must draw the host's numbers.
  using dialect::scramble;
  t.expectPut(y, [&](int r, int c) {
    const uint32_t key = scramble(scramble(kSeed + scramble(kSalt)) + r);
    return dialect::uniformOne(key, c) < kRate ? 0 : x(r, c);
  });
}

void checkKeepResult(Trial& t) {
  std::vector<int> clock(kClockWords);
  clock[kClockResultSlot] = 2;
  const Array& x = t.input(t.columns);
  const Array& results = t.table(4, static_cast<int>(x.view.rows) * t.columns);
  t.launch(kernels::keepResult, x, update(results), x, t.ints(clock, kClockWords));
  t.expect(results, [&](int slot, int i) {
    return slot == 2 && i / t.columns < t.rows ? x(i / t.columns, i % t.columns) : results(slot, i);
  });
}

}  // namespace

void addElementChecks(Checks& checks) {
  addCheck(checks, "fill", [](Trial& t) {
    const Array& y = t.output(t.columns);
    t.map(kernels::fill, t.to(y), 2.5);
    t.expectPut(y, [](int, int) { return 2.5; });
  });
  addCheck(checks, "scaleShift", [](Trial& t) {
    const Array &x = t.input(t.columns), &y = t.output(t.columns);
    t.map(kernels::scaleShift, t.to(y), x, -1.5, 0.25);
    t.expectPut(y, [&](int r, int c) { return -1.5 * x(r, c) + 0.25; });
  });
  addCheck(checks, "scaleRows", [](Trial& t) {
    const Array &x = t.input(t.columns), &factors = t.input(1), &y = t.output(t.columns);
    t.map(kernels::scaleRows, t.to(y), x, factors);
    t.expectPut(y, [&](int r, int c) { return factors(r) * x(r, c); });
  });
  addCheck(checks, "clipInPlace", [](Trial& t) {
    const Array& x = t.input(t.columns);
    t.map(kernels::clipInPlace, update(x), 0.75);
    t.expect(x, [&](int r, int c) { return std::clamp(x(r, c), -0.75, 0.75); });
  });
  addCheck(checks, "dropOut", checkDropOut);
  addCheck(checks, "keepResult", checkKeepResult);
  for (const Activation& activation : kActivations) {
    addCheck(checks, activation.name, [&](Trial& t) { checkActivation(t, activation); });
  }
}

}  // namespace math::checks
