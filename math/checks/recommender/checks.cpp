#include "math/checks/trial.h"
#include "math/kernels/recommender/kernels.h"

namespace math::checks {

void addRecommenderChecks(Checks& /*checks*/) {}

}  // namespace math::checks
