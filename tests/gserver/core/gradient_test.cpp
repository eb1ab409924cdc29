#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  const std::string bias = R"( bias_parameter_name: "bias" )";
  const std::vector<Case> cases = {
      {"concat2",
       bias + term("a", "fc", "output_size: 2") + term("b", "dot_mul") + term("a", "scaling")},
  };
  return {.types = gserver::coreLayerTypes(), .withoutGradient = {}, .cases = cases};
}

}  // namespace tests
