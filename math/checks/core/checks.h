#pragma once

#include <algorithm>
#include <cmath>

#include "math/checks/trial.h"
#include "math/kernels/core/kernels.h"

namespace math::checks {

void addMoveChecks(Checks& checks);
void addCoreCostChecks(Checks& checks);

}  // namespace math::checks
