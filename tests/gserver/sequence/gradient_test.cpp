#include "tests/gserver/gradient_check.h"

namespace tests {
namespace {

std::string layer(const std::string& name, const std::string& type, const std::string& fields) {
  return fmt::format(R"( layers {{ name: "{}" type: "{}" {} }} )", name, type, fields);
}

// The two best steps of each innermost span of `source`, by scores that no parameter moves.
std::string bestOf(const std::string& source) {
  return layer("score", "mixed", "size: 1" + term(source, "identity_offset", "offset: 0")) +
         layer("best", "kmax_seq_score", "beam_size: 2" + in("score"));
}

}  // namespace

GradientSuite gradientSuite() {
  const std::string bias = R"( bias_parameter_name: "bias" )";
  const std::string tags = layer("tagged", "data", "");
  const SlotType tagSlot{SlotKind::kIndex, 3, SequenceLevel::kSequence};
  const SlotType zeroSlot{SlotKind::kIndex, 1};
  const SlotType denseSlot{SlotKind::kDense, 2, SequenceLevel::kSequence};
  const std::string doubled = layer("long", "seqconcat", in("steps") + in("nested")) + tags;
  // Sequences whose lengths only the device knows.
  const std::string tails =
      layer("plain", "data", "") + bestOf("plain") +
      layer("tails", "seq_slice", "select_first: true" + in("steps") + in("best"));
  const std::string chosen =
      layer("tops", "max", R"(trans_type: "seq")" + in("text")) + bestOf("tops");
  const auto ofTails = [&](const std::string& type, const std::string& fields) {
    return Case{type, fields, "", tails, {denseSlot}};
  };
  // A softmax's sum is constant, so a nearly linear reader would give it next to no gradient.
  const std::string sharpened = layer("large", "slope_intercept",
                                      R"(slope: 4 intercept: 0 active_type: "square")" + in("y")) +
                                layer("peaks", "sum_cost", in("large"));
  std::vector<Case> cases = {
      {"expand", bias + in("a") + in("steps")},
      {"expand", in("a") + in("nested")},
      {"expand", R"(trans_type: "seq")" + in("steps") + in("nested")},
      {"row_conv", in("steps", "row_conv_conf { context_length: 3 }")},
      {"row_conv", in("nested", "row_conv_conf { context_length: 2 }")},
      {"seqconcat", bias + in("steps") + in("nested")},
      {"seqconcat", in("steps") + in("steps")},
      {"seqreshape", "size: 1" + bias + in("steps")},
      {"seqreshape", "size: 5" + in("a")},
      {"subseq",
       bias + in("long") + in("zero") + in("tagged"),
       "",
       layer("row", "seqreshape", "size: 5" + in("a")) +
           layer("long", "seqconcat", in("row") + in("row")) + layer("zero", "data", "") + tags,
       {zeroSlot, {SlotKind::kIndex, 3}}},
      ofTails("seq_slice", in("steps") + in("best")),
      ofTails("seq_slice", in("steps") + in("best") + in("best")),
      {"seq_slice", "select_first: true" + in("nested") + in("best"), "", bestOf("text")},
      {"sub_nested_seq", in("nested") + in("best"), "", chosen},
      {"crf", in("steps") + in("tagged") + in("weight"), "", tags, {tagSlot}},
      {"ctc",
       in("p") + in("tagged"),
       "",
       doubled + layer("p", "fc", R"(size: 4 active_type: "softmax")" + in("long")),
       {tagSlot}},
      {"warp_ctc",
       "blank: 3" + in("z") + in("tagged"),
       layer("also", "sum_cost", in("z")),  // whose gradient it must add to
       doubled + layer("z", "fc", "size: 4" + in("long")),
       {tagSlot}},
      {"max", "seq_pool_stride: 2" + in("steps")},
      {"average", "seq_pool_stride: 3" + in("steps")},
      {"seqlastins", "seq_pool_stride: 2 select_first: true" + in("steps")},
      {"fc", R"(size: 1 active_type: "sequence_softmax")" + in("steps"), sharpened},
      {"fc", R"(size: 1 active_type: "sequence_softmax")" + in("nested"), sharpened},
      ofTails("max", in("tails")),
      ofTails("average", "seq_pool_stride: 2" + in("tails")),
      ofTails("seqconcat", in("tails") + in("tails")),
      ofTails("seqreshape", "size: 1" + in("tails")),
      ofTails("row_conv", in("tails", "row_conv_conf { context_length: 2 }")),
      ofTails("mixed", term("tails", "context", "context_length: 3 trainable_padding: true")),
  };
  return {.types = gserver::sequenceLayerTypes(),
          .withoutGradient = {"kmax_seq_score", "eos_id", "crf_decoding"},
          .cases = cases};
}

}  // namespace tests
