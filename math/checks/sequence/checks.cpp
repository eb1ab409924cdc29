#include "math/checks/trial.h"
#include "math/kernels/sequence/kernels.h"

namespace math::checks {

void addSequenceChecks(Checks& /*checks*/) {}

}  // namespace math::checks
