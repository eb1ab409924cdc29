#include "tests/gserver/gradient_check.h"

namespace tests {
namespace {

std::string fc(const std::string& name, int size, const std::string& input) {
  return fmt::format(R"(layers {{ name: "{}" type: "fc" size: {} {} }})", name, size, in(input));
}

}  // namespace

// Groups are checked in tests/cli/test_recurrent.py, where the config language can write them.
GradientSuite gradientSuite() {
  const std::string gated = R"( active_type: "tanh" active_gate_type: "sigmoid" )";
  const std::string lstm = gated + R"( active_state_type: "tanh" )";
  const std::string bias = R"( bias_parameter_name: "bias" )";
  const std::string lstmStep = lstm + bias + in("z") + in("a");
  return {.types = gserver::recurrentLayerTypes(),
          .withoutGradient = {},
          .cases = {
              {"recurrent", R"(active_type: "softsign")" + bias + in("steps")},
              {"recurrent", R"(active_type: "softmax" reversed: true)" + in("nested")},
              {"lstmemory", lstm + bias + in("z"), "", fc("z", 76, "steps")},
              {"lstmemory", lstm + "reversed: true" + in("z"), "", fc("z", 8, "nested")},
              {"gated_recurrent", gated + bias + in("z"), "", fc("z", 57, "steps")},
              {"gated_recurrent", gated + "reversed: true" + in("nested")},
              {"lstm_step", lstmStep, "", fc("z", 20, "b")},
              {"gru_step", gated + bias + in("z") + in("a"), "", fc("z", 15, "a")},
              {"get_output", in("cell", R"(input_layer_argument: "state")"), "",
               fc("z", 20, "a") + R"(layers { name: "cell" type: "lstm_step" )" + lstmStep + "}"},
          }};
}

}  // namespace tests
