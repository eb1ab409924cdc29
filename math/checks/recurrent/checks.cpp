#include "math/checks/trial.h"
#include "math/kernels/recurrent/kernels.h"

namespace math::checks {

void addRecurrentChecks(Checks& /*checks*/) {}

}  // namespace math::checks
