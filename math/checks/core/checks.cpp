#include "math/checks/trial.h"
#include "math/kernels/core/kernels.h"

namespace math::checks {

void addCoreChecks(Checks& /*checks*/) {}

}  // namespace math::checks
