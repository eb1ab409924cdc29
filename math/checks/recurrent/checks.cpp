#include <algorithm>
#include <array>
#include <cmath>

#include "math/checks/trial.h"
#include "math/kernels/recurrent/kernels.h"

namespace math::checks {

void checkBeamSearch(Trial& t);  // search_check.cpp

namespace {

void checkCopying(Trial& t) {
  const Array &x = t.input(t.columns), &table = t.table(t.rows + 9, t.columns), &ids = t.ids(-1, 9);
  const auto output = [&]() -> const Array& { return t.output(t.columns); };
  const Array &copied = output(), &left = output(), &picked = output(), &chosen = output();
  const Array &masked = output(), &loaded = output();
  t.map(kernels::copyRows, t.to(copied), x);
  t.map(kernels::leaveRows, assign(left));
  t.map(kernels::pickRows, t.to(picked), table, ids);
  t.map(kernels::chooseRows, t.to(chosen), x, table, ids);
  t.map(kernels::chooseRows, t.to(masked), x, {}, ids);
  t.map(kernels::loadStep, t.to(loaded), table, t.ints({2}), 3);
  t.expectPut(copied, [&](int r, int c) { return x(r, c); });
  t.expectAssigned(left, [&](int r, int c) { return left(r, c); });
  t.expectPut(picked, [&](int r, int c) { return ids.id(r) < 0 ? 0 : table(ids.id(r), c); });
  t.expectPut(chosen, [&](int r, int c) { return ids.id(r) < 0 ? x(r, c) : table(ids.id(r), c); });
  t.expectPut(masked, [&](int r, int c) { return ids.id(r) < 0 ? x(r, c) : 0; });
  t.expectPut(loaded, [&](int r, int c) { return table(6 + r, c); });
}

// Odd rows go to twice their number, and the step to row 6 and on.
void checkPlacing(Trial& t) {
  std::vector<int> rowIds(t.rows);
  for (int r = 0; r < t.rows; ++r) rowIds[r] = r % 2 == 1 ? 2 * r : -1;
  const Array &x = t.input(t.columns), &steps = t.table(t.rows + 9, t.columns);
  const Array &once = t.table(2 * t.rows, t.columns), &again = t.table(2 * t.rows, t.columns);
  t.launch(kernels::placeRows, x, update(once), x, t.ints(rowIds));
  t.launch(kernels::placeRowsAgain, x, addTo(again), x, t.ints(rowIds));
  t.launch(kernels::storeStep, x, update(steps), x, t.ints({2}), 3);
  t.expect(once, [&](int r, int c) { return r % 4 == 2 ? x(r / 2, c) : once(r, c); });
  t.expect(again, [&](int r, int c) { return again(r, c) + (r % 4 == 2 ? x(r / 2, c) : 0); });
  t.expect(steps,
           [&](int r, int c) { return r >= 6 && r < 6 + t.rows ? x(r - 6, c) : steps(r, c); });
}

double activated(int activation, double z) {
  return std::array{z, 1 / (1 + std::exp(-z)), std::tanh(z), std::max(z, 0.0)}[activation];
}
double slope(int activation, double u) {
  return std::array{1.0, u * (1 - u), 1 - u * u, u > 0 ? 1.0 : 0.0}[activation];
}

// The forms between them try every activation in every role.
struct Activations {
  explicit Activations(const Trial& t)
      : candidate(t.rows % 4), gates((t.rows + 1) % 4), state((t.rows + 2) % 4) {}
  int candidate, gates, state;
};

// Reads wanted(row, column)[first + block] for blocks of the trial's width.
template <class Wanted>
Formula byBlock(const Trial& t, const Wanted& wanted, int first) {
  return [&, first](int r, int c) { return wanted(r, c % t.columns)[first + c / t.columns]; };
}

void checkLstmForward(Trial& t) {
  const int n = t.columns;
  const Activations use(t);
  const Array &z = t.input(4 * n), &before = t.input(n);
  const Array &bias = t.table(1, 4 * n), &peepholes = t.table(1, 3 * n, -0.5, 0.5);
  const Array &h = t.output(n), &cell = t.output(n), &gates = t.output(4 * n);
  t.map(kernels::lstmForward, assign(h), assign(cell), update(gates), z, before, bias, peepholes,
        use.candidate, use.gates, use.state);
  const auto wanted = [&](int r, int c) {
    const auto gate = [&](int k, double seen) {
      return activated(use.gates,
                       z(r, k * n + c) + bias(0, k * n + c) + peepholes(0, (k - 1) * n + c) * seen);
    };
    const double a = activated(use.candidate, z(r, c) + bias(0, c));
    const double i = gate(1, before(r, c)), f = gate(2, before(r, c));
    const double now = a * i + before(r, c) * f, o = gate(3, now);
    return std::array{o * activated(use.state, now), now, a, i, f, o};
  };
  t.expectAssigned(h, byBlock(t, wanted, 0));
  t.expectAssigned(cell, byBlock(t, wanted, 1));
  t.expect(gates, byBlock(t, wanted, 2));
}

void checkLstmBackward(Trial& t) {
  const int n = t.columns;
  const Activations use(t);
  const Array &gates = t.input(4 * n, 0.1, 1), &before = t.input(n, 0.1, 1),
              &peepholes = t.table(1, 3 * n);
  const Array &dh = t.input(n), &dCell = t.input(n);
  const Array &dz = t.output(4 * n), &dBefore = t.output(n), &dPeepholes = t.output(3 * n);
  t.launch(kernels::lstmBackward, dh, t.to(dz), t.to(dBefore), update(dPeepholes), gates, before,
           dh, dCell, peepholes, use.candidate, use.gates, use.state);
  const auto wanted = [&](int r, int c) {
    const double a = gates(r, c), i = gates(r, n + c), f = gates(r, 2 * n + c),
                 o = gates(r, 3 * n + c);
    const double old = before(r, c), now = a * i + old * f, shown = activated(use.state, now);
    const double dO = dh(r, c) * shown * slope(use.gates, o);
    const double dNow =
        dCell(r, c) + dh(r, c) * o * slope(use.state, shown) + dO * peepholes(0, 2 * n + c);
    const double dI = dNow * a * slope(use.gates, i), dF = dNow * old * slope(use.gates, f);
    const double dOld = dNow * f + dI * peepholes(0, c) + dF * peepholes(0, n + c);
    return std::array{
        dNow * i * slope(use.candidate, a), dI, dF, dO, dOld, dI * old, dF * old, dO * now};
  };
  t.expectPut(dz, byBlock(t, wanted, 0));
  t.expectPut(dBefore, byBlock(t, wanted, 4));
  t.expect(dPeepholes, byBlock(t, wanted, 5));
}

void checkGruForward(Trial& t) {
  const int n = t.columns;
  const Activations use(t);
  const Array &gates = t.input(3 * n), &before = t.input(n), &bias = t.table(1, 3 * n);
  const Array &reset = t.output(n), &h = t.output(n);
  t.map(kernels::gruGatesForward, assign(reset), update(gates), before, bias, use.gates);
  t.map(kernels::gruBlendForward, assign(h), update(gates), before, bias, use.candidate);
  const auto wanted = [&](int r, int c) {
    const auto z = [&](int k) { return gates(r, k * n + c) + bias(0, k * n + c); };
    const double u = activated(use.gates, z(0)), keeps = activated(use.gates, z(1));
    const double candidate = activated(use.candidate, z(2));
    return std::array{u, keeps, candidate, keeps * before(r, c),
                      (1 - u) * before(r, c) + u * candidate};
  };
  t.expect(gates, byBlock(t, wanted, 0));
  t.expectAssigned(reset, byBlock(t, wanted, 3));
  t.expectAssigned(h, byBlock(t, wanted, 4));
}

void checkGruBackward(Trial& t) {
  const int n = t.columns;
  const Activations use(t);
  const Array &gates = t.input(3 * n, -1, 1), &before = t.input(n), &dh = t.input(n),
              &dReset = t.input(n);
  const Array &dz = t.output(3 * n), &dBefore = t.output(n);
  t.launch(kernels::gruBlendBackward, dh, assign(dz), gates, before, dh, use.candidate, use.gates);
  t.map(kernels::gruGatesBackward, t.to(dBefore), update(dz), gates, before, dh, dReset, use.gates);
  const auto wanted = [&](int r, int c) {
    const double u = gates(r, c), keeps = gates(r, n + c), candidate = gates(r, 2 * n + c);
    return std::array{dh(r, c) * (candidate - before(r, c)) * slope(use.gates, u),
                      dReset(r, c) * before(r, c) * slope(use.gates, keeps),
                      dh(r, c) * u * slope(use.candidate, candidate),
                      dh(r, c) * (1 - u) + dReset(r, c) * keeps};
  };
  t.expectAssigned(dz, byBlock(t, wanted, 0));
  t.expectPut(dBefore, byBlock(t, wanted, 3));
}

void checkPathRows(Trial& t) {
  std::vector<int> places(3 * t.rows);
  for (int& place : places) place = t.draw(0, 6);
  const std::vector<int> paths = {2, -1, 0, 1, -1, 3};
  const Array& rowIds = t.ids(0, 1);
  t.launch(kernels::findPathRows, rowIds, update(rowIds), t.ints(paths), t.ints(places, 3), 4, 100);
  t.expect(rowIds, [&](int r, int) {
    const int k = places[3 * r];
    return paths[k] < 0 ? -1 : places[3 * r + 1] + paths[k] * places[3 * r + 2] + k % 4 * 100;
  });
}

}  // namespace

void addRecurrentChecks(Checks& checks) {
  addCheck(checks, "rows_into_steps", checkCopying);
  addCheck(checks, "rows_out_of_steps", checkPlacing);
  addCheck(checks, "lstm_forward", checkLstmForward);
  addCheck(checks, "lstm_backward", checkLstmBackward);
  addCheck(checks, "gru_forward", checkGruForward);
  addCheck(checks, "gru_backward", checkGruBackward);
  addCheck(checks, "path_rows", checkPathRows);
  addCheck(checks, "beam_search", checkBeamSearch);
}

}  // namespace math::checks
