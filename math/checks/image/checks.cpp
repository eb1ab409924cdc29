#include "math/checks/trial.h"
#include "math/kernels/image/kernels.h"

namespace math::checks {

void addImageChecks(Checks& /*checks*/) {}

}  // namespace math::checks
