#include "math/checks/trial.h"
#include "math/kernels/evaluators/kernels.h"

namespace math::checks {

void addEvaluatorsChecks(Checks& /*checks*/) {}

}  // namespace math::checks
