#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  return {.types = gserver::recommenderLayerTypes(), .withoutGradient = {}, .cases = {}};
}

}  // namespace tests
