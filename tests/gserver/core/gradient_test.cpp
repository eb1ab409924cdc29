#include "tests/gserver/core/models.h"

namespace tests {
namespace {

std::string dotMul(int a, int b) {
  return fmt::format(
      R"( operator_confs {{ type: "dot_mul" input_indices: [{}, {}] dotmul_scale: 1.5 }} )", a, b);
}

}  // namespace

GradientSuite gradientSuite() {
  const std::string bias = R"( bias_parameter_name: "bias" )";
  const std::string tanh = R"( active_type: "tanh" )";
  const std::string wide = layer("wide", "fc", "size: 20" + tanh + in("dense"));
  const std::string three = layer("three", "fc", "size: 3" + in("dense"));
  const std::string other = layer("other", "fc", "size: 1" + in("b"));
  const std::string sparse = R"(parameters { name: "_y.w0" is_sparse: true size: 9 format: )";
  // Only one class can be drawn, so the noise is the same in every batch.
  const std::string noise = "num_classes: 5 num_neg_samples: 3 neg_sampling_dist: [0, 0, 1, 0, 0]";
  const std::vector<Case> cases = {
      {"concat2", bias + tanh + term("a", "fc", "output_size: 2") + term("b", "dot_mul") +
                      term("a", "scaling") + term("a", "identity") +
                      term("b", "trans_fc", "output_size: 3") +
                      term("tags", "fc", "output_size: 2")},
      {"mixed",
       in("a") + term("b", "dot_mul") + in("a") + in("b") + in("a") + dotMul(0, 3) + dotMul(2, 4)},
      {"mixed", term("a", "slice", "slices { start: 0 end: 1 } slices { start: 2 end: 5 }")},
      {"mixed", bias + tanh + "shared_biases: true bias_size: 4" + term("wide", "identity"), "",
       wide},
      {"mixed", "size: 3" + term("best", "table"), "", layer("best", "maxid", in("dense"))},
      {"fc", "size: 4" + in("a") + in("b"), sparse + R"("csr" })"},
      {"fc", "size: 4" + in("a"), sparse + R"("csc" need_compact: true })"},
      {"clip", in("a", "clip_conf { min: -0.3 max: 0.4 }")},
      {"interpolation", in("one") + in("a") + in("b")},
      {"power", in("one") + in("b")},
      {"prelu", in("a")},
      {"prelu", "partial_sum: 2" + in("six"), "", layer("six", "fc", "size: 6" + in("dense"))},
      {"scale_shift", bias + in("a")},
      {"l2_distance", in("a") + in("b")},
      {"row_l2_norm", tanh + in("a")},
      {"sum_to_one_norm", in("b")},
      {"conv_shift", in("a") + in("three"), "", three},
      {"conv_shift", in("three") + in("long"), "",
       three + layer("long", "fc", "size: 9" + in("b"))},
      {"conv_shift", in("dense") + in("b")},
      {"conv_shift", in("a") + in("dense")},
      {"cos_vm", "cos_scale: 2" + in("a") + in("wide"), "", wide},
      {"cos_vm", in("dense") + in("wide"), "", wide},
      {"convex_comb", in("a") + in("wide"), "", wide},
      {"out_prod", in("a") + in("three"), "", three},
      {"tensor", "size: 2" + bias + in("a") + in("three"), "", three},
      {"multiplex", in("id") + in("a") + in("b") + in("dense") + in("a") + in("tags")},
      {"featmap_expand", "num_filters: 3" + in("a")},
      {"featmap_expand", R"(num_filters: 3 user_arg: "as_col_vec")" + in("a")},
      {"featmap_expand", "num_filters: 17" + in("one")},
      {"resize", "size: 3" + in("a")},
      {"rotate", "height: 2 width: 5" + in("wide"), "", wide},
      {"trans", in("turned"), "", layer("turned", "trans", in("a"))},
      {"trans", in("six"), "", layer("six", "fc", "size: 6" + in("a"))},
      {"selective_fc", "size: 3 has_selected_colums: false" + bias + in("a") + in("b")},
      {"multi_class_cross_entropy_with_selfnorm", in("b") + in("id")},
      {"soft_binary_class_cross_entropy", in("b") + in("dense") + in("weight")},
      {"huber_classification",
       in("one") + in("bit"),
       "",
       layer("bit", "data", ""),
       {{SlotKind::kIndex, 2}}},
      {"huber_regression", "delta: 0.5" + in("a") + in("dense")},
      {"smooth_l1", in("a") + in("tags")},
      {"rank-cost", in("one") + in("other") + in("weight") + in("weight"), "", other},
      {"rank-cost", in("weight") + in("one") + in("weight")},
      {"hsigmoid", bias + in("a") + in("counts") + in("id")},
      {"hsigmoid", in("a") + in("id"), R"(parameters { name: "_y.w0" sparse_update: true })"},
      {"nce", noise + bias + in("a") + in("b") + in("id") + in("weight")},
      {"nce", noise + in("a") + in("tags")},
  };
  // lambda_cost's gradient is not that of its output: see the check of its kernels.
  return {.types = gserver::coreLayerTypes(),
          .withoutGradient = {"data_norm", "sampling_id", "print", "lambda_cost"},
          .cases = cases};
}

}  // namespace tests
