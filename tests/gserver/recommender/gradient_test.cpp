#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  const std::string rowSparse = R"(parameters { name: "_y.w0" sparse_update: true })";
  const std::string six = R"(layers { name: "six" type: "fc" size: 6 )" + in("a") + "}";
  const std::string query = R"(layers { name: "query" type: "fc" size: 3 )" + in("a") + "}";
  const std::string wide = R"(layers { name: "wide" type: "fc" size: 4 )" + in("steps") + "}";
  const std::vector<Case> cases = {
      {"factorization_machine", "factor_size: 3" + in("a")},
      {"factorization_machine", "factor_size: 1" + in("dense")},
      {"factorization_machine", "factor_size: 9" + in("tags")},
      {"factorization_machine", "factor_size: 3" + in("counts"), rowSparse},
      {"fm_interaction", "field_count: 3" + in("six"), "", six},
      {"dot_interaction", "field_count: 3" + in("six"), "", six},
      {"dot_interaction", "field_count: 5" + in("a")},
      {"dot_interaction", "field_count: 2" + in("long"), "",
       R"(layers { name: "long" type: "fc" size: 96 )" + in("a") +
           "} parameters { name: \"_long.w0\" initial_std: 0.2 }"},
      {"cross", in("a") + in("b") + in("a")},
      {"cross", in("dense") + in("b") + in("a")},
      {"history_attention", "temperature: 0.25" + in("query") + in("steps"), "", query},
      {"history_attention", in("query") + in("wide") + in("steps"), "", query + wide},
      {"logistic_cost", in("one") + in("weight") + in("weight")},
      {"logistic_cost",
       in("one") + in("click"),
       "",
       R"(layers { name: "click" type: "data" })",
       {{SlotKind::kIndex, 2}}},
      {"in_batch_softmax", in("a") + in("b") + in("id")},
      {"in_batch_softmax",
       "temperature: 0.5" + in("a") + in("b") + in("id") + in("weight") + in("weight")},
      {"sampled_softmax", "temperature: 0.5" + in("a") + in("id") + in("weight")},
      {"sampled_softmax", in("a") + in("id"), rowSparse},
  };
  // field_embedding needs sequences of one length, so behaviour_test.cpp checks its gradient.
  return {.types = gserver::recommenderLayerTypes(),
          .withoutGradient = {"field_embedding"},
          .cases = cases};
}

}  // namespace tests
