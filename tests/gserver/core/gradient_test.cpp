#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  return {.types = gserver::coreLayerTypes(), .withoutGradient = {}, .cases = {}};
}

}  // namespace tests
