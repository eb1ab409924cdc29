#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  return {.types = gserver::recurrentLayerTypes(), .withoutGradient = {}, .cases = {}};
}

}  // namespace tests
