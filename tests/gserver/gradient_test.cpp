#include "gserver/layers/finishing.h"
#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  const std::string bias = R"( bias_parameter_name: "bias" )";
  const std::string shared = R"(input_parameter_name: "table" proj_conf { type: "table" })";
  std::vector<Case> cases = {
      {"fc", "size: 3" + bias + in("a") + in("dense") + in("tags") + in("b") + in("counts")},
      {"fc", "size: 3" + in("a") + in("a")},
      {"fc", "size: 1" + in("tags") + in("counts"),
       R"(parameters { name: "_y.w1" sparse_update: true })"},
      {"mixed", "size: 5" + bias + term("a", "identity") + term("id", "table") +
                    term("b", "trans_fc") + term("tags", "trans_fc") + term("one", "fc")},
      {"mixed", "size: 2" + term("a", "identity_offset", "offset: 1") +
                    term("a", "identity_offset", "offset: 2")},
      {"mixed", "size: 4" + in("id", shared) + in("id", shared),
       R"(parameters { name: "table" sparse_update: true })"},
      {"mixed", term("steps", "context", "context_length: 3")},
      {"mixed",
       term("nested", "context", "context_start: -1 context_length: 4 trainable_padding: true")},
      {"addto", bias + in("a") + in("b") + in("tags")},
      {"addto", "drop_rate: 0 error_clipping_threshold: 100" + in("a")},
      {"concat", in("a") + in("dense") + in("b") + in("counts")},
      {"concat", R"(active_type: "tanh")" + in("a") + in("one") + in("a")},
      {"slope_intercept", "slope: -1.5 intercept: 0.5" + in("a")},
      {"scaling", in("one") + in("a")},
      {"dot_prod", in("a") + in("b")},
      {"dot_prod", in("a") + in("a")},
      {"cos", "cos_scale: 2" + in("a") + in("b")},
      {"cos", in("dense") + in("b")},
      {"max", bias + in("steps")},
      {"max", R"(trans_type: "seq")" + in("nested")},
      {"average", in("steps")},
      {"average", R"(average_strategy: "squarerootn" trans_type: "seq")" + in("nested")},
      {"average", R"(average_strategy: "sum")" + in("nested")},
      {"seqlastins", in("steps")},
      {"seqlastins", R"(select_first: true trans_type: "seq")" + in("nested")},
      {"square_error", in("a") + in("dense") + in("weight")},
      {"square_error", in("a") + in("tags")},
      {"multi-class-cross-entropy", in("b") + in("id") + in("weight")},
      {"multi_binary_label_cross_entropy", in("b") + in("tags")},
      {"multi_binary_label_cross_entropy", in("b") + in("id")},
      {"multi_binary_label_cross_entropy", in("b") + in("dense")},
      {"sum_cost", in("steps")},
  };
  for (const auto& activation : gserver::activations()) {
    const bool needsPositive =
        activation.name == "log" || activation.name == "sqrt" || activation.name == "reciprocal";
    cases.push_back({"addto", fmt::format(R"(active_type: "{}")", activation.name) +
                                  in(needsPositive ? "b" : "a")});
  }
  return {
      .types = gserver::basicLayerTypes(), .withoutGradient = {"data", "maxid"}, .cases = cases};
}

}  // namespace tests
