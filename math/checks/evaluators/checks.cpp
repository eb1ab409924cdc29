#include <algorithm>
#include <cmath>

#include "math/checks/trial.h"
#include "math/kernels/evaluators/kernels.h"

namespace math::checks {
namespace {

void addTermCheck(Checks& checks, const std::string& name, decltype(kernels::logLossTerms) kernel,
                  double (*term)(double p, double label)) {
  addCheck(checks, name, [=](Trial& t) {
    const Array& p = t.batch(1, [&](int, int) { return t.draw(-1, 18) / 16.0; });
    const Array &labels = t.input(1, -1, 2), &ids = t.ids(0, 3), &weights = t.input(1);
    const Array &ofValues = t.output(1), &ofIds = t.output(1);
    t.map(kernel, t.to(ofValues), p, labels, {}, weights);
    t.map(kernel, t.to(ofIds), p, {}, ids, {});
    t.expectPut(ofValues, [&](int r, int) { return weights(r) * term(p(r), labels(r)); });
    t.expectPut(ofIds, [&](int r, int) { return term(p(r), ids(r)); });
  });
}

double logLoss(double p, double label) {
  if (p < 0 || p > 1) return NAN;
  const double t = std::clamp(label, 0.0, 1.0);
  return -t * std::log(std::max(p, 1e-15)) - (1 - t) * std::log(std::max(1 - p, 1e-15));
}

}  // namespace

void addEvaluatorsChecks(Checks& checks) {
  addTermCheck(checks, "logLossTerms", kernels::logLossTerms, logLoss);
  addTermCheck(checks, "squareErrorTerms", kernels::squareErrorTerms,
               [](double p, double label) { return (p - label) * (p - label); });
  addTermCheck(checks, "absoluteErrorTerms", kernels::absoluteErrorTerms,
               [](double p, double label) { return std::abs(p - label); });
  addTermCheck(checks, "predictedTerms", kernels::predictedTerms,
               [](double p, double) { return p; });
  addTermCheck(checks, "observedTerms", kernels::observedTerms,
               [](double, double label) { return std::max(label, 0.0); });
  addCheck(checks, "lowestPastWidth", [](Trial& t) {
    const Array &x = t.input(t.columns), &y = t.output(t.columns);
    t.map(kernels::lowestPastWidth, assign(y), x, t.ints({t.columns / 2}));
    t.expectAssigned(y, [&](int r, int c) { return c < t.columns / 2 ? x(r, c) : -3e38; });
  });
}

}  // namespace math::checks
