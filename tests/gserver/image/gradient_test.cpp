#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  return {.types = gserver::imageLayerTypes(), .withoutGradient = {}, .cases = {}};
}

}  // namespace tests
