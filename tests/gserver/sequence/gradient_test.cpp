#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  return {.types = gserver::sequenceLayerTypes(), .withoutGradient = {}, .cases = {}};
}

}  // namespace tests
