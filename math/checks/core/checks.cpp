#include <algorithm>

#include "math/checks/trial.h"
#include "math/kernels/core/kernels.h"

namespace math::checks {

void addCoreChecks(Checks& checks) {
  addCheck(checks, "multiplyElements", [](Trial& t) {
    const Array &a = t.input(t.columns), &b = t.input(t.columns), &y = t.output(t.columns);
    t.map(kernels::multiplyElements, t.to(y), a, b, 1.5);
    t.expectPut(y, [&](int r, int c) { return 1.5 * a(r, c) * b(r, c); });
  });
  addCheck(checks, "repeats", [](Trial& t) {
    const int repeats = t.rows % 20 + 1;
    const Array &x = t.input(t.columns), &y = t.output(t.columns * repeats);
    const Array &dy = t.input(t.columns * repeats), &dx = t.output(t.columns);
    t.map(kernels::repeatElements, t.to(y), x, repeats);
    t.map(kernels::sumRepeats, t.to(dx), dy, repeats);
    t.expectPut(y, [&](int r, int c) { return x(r, c / repeats); });
    t.expectPut(dx, [&](int r, int c) {
      return sumOver(0, repeats, [&](int k) { return dy(r, c * repeats + k); });
    });
  });
  addCheck(checks, "sumProductRuns", [](Trial& t) {
    constexpr int kLength = 19;
    const Array &a = t.output(t.columns), &b = t.output(t.columns);
    const auto capacity = static_cast<int>(a.view.rows);
    const Array& y = t.table(capacity / kLength + 1, t.columns);
    t.map(kernels::sumProductRuns, t.to(y), a, b, a.view.liveCount(), capacity, kLength, 0.5);
    t.expectPut(y, [&](int run, int c) {
      return sumOver(run * kLength, std::min(t.rows, (run + 1) * kLength),
                     [&](int r) { return a(r, c) * std::min(b(r, c), 0.5); });
    });
  });
}

}  // namespace math::checks
