#pragma once

#include <functional>
#include <string>
#include <vector>

#include "math/device.h"

namespace math {

// One primitive in all its operand forms, against plain float64 arithmetic on the host.
struct PrimitiveCheck {
  std::string name;
  // Throws an Error that describes the first mismatch.
  std::function<void(Device&)> run;
};

std::vector<PrimitiveCheck> primitiveChecks();

}  // namespace math
