#include "benchmarks/layers/cases.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "gserver/layers/finishing.h"

namespace benchmarks {
namespace {

using fmt::format;
using gserver::SequenceLevel;
using gserver::SlotKind;
using Cases = std::vector<Case>;

constexpr int kEntries = 16;  // in a sparse row
constexpr int kBlocks = 8;    // in a row that holds several vectors
// The arithmetic of an exponential, a logarithm or a tanh, and how many an activation takes.
constexpr double kElementary = 25;
const std::map<std::string, int> kElementaryFunctions = {
    {"sigmoid", 1},     {"tanh", 1}, {"stanh", 1},  {"softrelu", 2},
    {"exponential", 1}, {"log", 1},  {"softmax", 1}};
const std::string kBias = R"( bias_parameter_name: "bias" )";
const std::string kTable = R"( input_parameter_name: "table" )";
const std::string kRowSparse = R"(parameters { name: "table" sparse_update: true })";

Input data(int width) { return {{SlotKind::kDense, width}}; }
Input trained(int width) { return {{SlotKind::kDense, width}, "", true}; }
Input ids(int end) { return {{SlotKind::kIndex, end}}; }
Input sparse(int width) { return {{SlotKind::kSparseBinary, width}, "", false, kEntries}; }

Input with(Input input, const std::string& fields) {
  input.fields += fields;
  return input;
}
Input steps(Input input, SequenceLevel level = SequenceLevel::kSequence) {
  input.type.level = level;
  return input;
}
Input term(Input input, const std::string& type, const std::string& fields = "") {
  return with(std::move(input), format(R"( proj_conf {{ type: "{}" {} }} )", type, fields));
}
std::string sized(int size) { return format(" size: {} ", size); }
std::string reads(int input, const std::string& fields = "") {
  return format(R"( inputs {{ input_layer_name: "x{}" {} }} )", input, fields);
}

Cases sums(const Scale& scale) {
  const int n = scale.width;
  const Input x = trained(n), item = with(ids(scale.classes), kTable);
  Cases cases = {
      {"fc", {x}, sized(n) + kBias},
      {.type = "fc",
       .inputs = {with(sparse(scale.classes), kTable)},
       .fields = sized(64),
       .variant = "sparse input",
       .after = kRowSparse},
      {.type = "fc",
       .inputs = {x},
       .fields = sized(n),
       .variant = "sparse weight",
       .arithmetic = 2.0 * n * kEntries,
       .after = format(R"(parameters {{ name: "_y.w0" is_sparse: true format: "csr" size: {} }})",
                       n * kEntries)},
      {.type = "mixed",
       .inputs = {term(item, "table")},
       .fields = sized(64),
       .variant = "table",
       .after = kRowSparse},
      {"mixed", {term(x, "trans_fc")}, sized(n), "trans_fc"},
      {"mixed", {term(x, "identity_offset", "offset: 3")}, sized(n / 2), "identity_offset"},
      {"mixed",
       {term(x, "slice", format("slices {{ end: 8 }} slices {{ start: 16 end: {} }}", n))},
       "",
       "slice"},
      {"mixed", {term(x, "dot_mul")}, "", "dot_mul"},
      {"mixed", {term(x, "scaling")}, "", "scaling"},
      {"mixed",
       {x, x},
       R"(operator_confs { type: "dot_mul" input_indices: [0, 1] })",
       "dot_mul operator"},
      {"mixed", {term(steps(x), "context", "context_length: 3")}, "", "context"},
      {"concat", {x, data(n)}},
      {"concat2", {term(x, "identity"), term(x, "dot_mul")}},
      {"addto", {x, x}, kBias},
      {"addto", {x}, "drop_rate: 0.5", "dropout"},
      {"tensor", {trained(n / 8), trained(n / 8)}, sized(kBlocks)},
      {"selective_fc", {x}, sized(n), "all columns"},
      {.type = "selective_fc",
       .inputs = {trained(64), sparse(scale.classes), data(kEntries)},
       .fields = sized(scale.classes) + reads(0, kTable) + reads(1),
       .after = kRowSparse + R"(layers { name: "cost" type: "square_error"
                                         inputs { input_layer_name: "y" })" +
                reads(2) + "}"},
  };
  for (const gserver::Activation& activation : gserver::activations()) {
    const std::string name(activation.name);
    const auto functions = kElementaryFunctions.find(name);
    cases.push_back({.type = "addto",
                     .inputs = {x},
                     .fields = format(R"(active_type: "{}")", name),
                     .variant = name,
                     .arithmetic = functions != kElementaryFunctions.end()
                                       ? functions->second * kElementary * n
                                       : 0});
  }
  cases.push_back(
      {"addto", {steps(trained(1))}, R"(active_type: "sequence_softmax")", "sequence_softmax"});
  return cases;
}

Cases rowLayers(const Scale& scale) {
  const int n = scale.width;
  const Input x = trained(n), one = trained(1), few = trained(kBlocks),
              block = trained(n / kBlocks);
  constexpr int kTaps = 7;
  return {
      {"slope_intercept", {x}, "slope: 2"},
      {"scaling", {one, x}},
      {"scale_shift", {x}, kBias},
      {"clip", {with(x, "clip_conf { min: 0.2 max: 0.8 }")}},
      {"prelu", {x}, "partial_sum: 16"},
      {"interpolation", {one, x, x}},
      {.type = "power", .inputs = {one, x}, .arithmetic = 2 * kElementary * n},
      {.type = "data_norm",
       .inputs = {data(n)},
       .after = R"(parameters { name: "_y.w0" is_static: true })"},
      {"dot_prod", {x, x}},
      {"cos", {x, x}},
      {"l2_distance", {x, x}},
      {"row_l2_norm", {x}},
      {"sum_to_one_norm", {x}},
      {"cos_vm", {block, x}},
      {"convex_comb", {few, x}},
      {"out_prod", {few, block}},
      {.type = "conv_shift", .inputs = {x, trained(kTaps)}, .arithmetic = 2.0 * n * kTaps},
      {"multiplex", {ids(2), x, x}},
      {"featmap_expand", {block}, "num_filters: 8"},
      {"featmap_expand", {block}, R"(num_filters: 8 user_arg: "as_col_vec")", "as_col_vec"},
      {"resize", {x}, sized(n / 2)},
      {"rotate", {x}, format("height: 8 width: {}", n / 8)},
      {"trans", {x}},
      {.type = "maxid", .inputs = {x}, .givesValues = false},
      {.type = "maxid",
       .inputs = {x},
       .fields = "beam_size: 4",
       .variant = "4 best",
       .givesValues = false},
      {.type = "sampling_id",
       .inputs = {{.type = x.type, .row = {1.0F / static_cast<float>(n)}}},
       .givesValues = false},
      {.type = "print", .inputs = {one}, .givesValues = false},
  };
}

Cases costs(const Scale& scale) {
  const int n = scale.width;
  const Input x = trained(n), one = trained(1), query = with(trained(64), kTable);
  return {
      {"square_error", {x, data(n)}},
      {"huber_regression", {x, data(n)}},
      {"smooth_l1", {x, data(n)}},
      {"sum_cost", {x}},
      {"multi-class-cross-entropy", {x, ids(n)}},
      {"multi_class_cross_entropy_with_selfnorm", {x, ids(n)}},
      {.type = "multi_binary_label_cross_entropy",
       .inputs = {x, sparse(n)},
       .arithmetic = kElementary * n},
      {.type = "soft_binary_class_cross_entropy",
       .inputs = {x, data(n)},
       .arithmetic = 2 * kElementary * n},
      {"huber_classification", {one, ids(2)}},
      {"rank-cost", {one, one, data(1)}},
      {.type = "lambda_cost",
       .inputs = {steps(one), steps(data(1))},
       .arithmetic = kElementary * scale.steps},
      {.type = "hsigmoid",
       .inputs = {query, ids(scale.classes)},
       .fields = R"(bias_parameter_name: "tableBias")",
       .after = kRowSparse},
      {.type = "nce",
       .inputs = {query, ids(scale.classes)},
       .fields = R"(bias_parameter_name: "tableBias")",
       .after = kRowSparse},
  };
}

Cases recommenderLayers(const Scale& scale) {
  const int n = scale.width;
  const Input x = trained(n), vector = trained(64);
  return {
      {.type = "factorization_machine",
       .inputs = {with(sparse(scale.classes), kTable)},
       .fields = "factor_size: 32",
       .after = kRowSparse},
      {"factorization_machine", {x}, "factor_size: 32", "dense input"},
      {.type = "field_embedding",
       .inputs = {with(steps(ids(scale.classes)), kTable)},
       .fields = format("field_count: {} size: {}", scale.steps, 32 * scale.steps),
       .after = kRowSparse},
      {"fm_interaction", {x}, "field_count: 8"},
      {.type = "dot_interaction", .inputs = {x}, .fields = "field_count: 8", .arithmetic = 7.0 * n},
      {"cross", {x, x, x}},
      {"history_attention", {x, steps(x)}},
      {"logistic_cost", {trained(1), ids(2)}},
      {"in_batch_softmax", {vector, vector, ids(scale.classes)}},
      {.type = "sampled_softmax",
       .inputs = {with(vector, kTable), ids(scale.classes)},
       .fields = "num_neg_samples: 256",
       .after = kRowSparse},
  };
}

Cases sequenceLayers(const Scale& scale) {
  constexpr int kTags = 32, kContext = 3;
  const int n = scale.width;
  const Input x = steps(trained(n)), scores = steps(trained(kTags));
  const auto always = [](int value) {
    return Input{.type = {SlotKind::kDense, 1}, .row = {static_cast<float>(value)}};
  };
  Input transcript = steps(ids(kTags - 1));
  transcript.steps = scale.steps / 4;
  const double aligning = 4 * kElementary * (2 * transcript.steps + 1);
  return {
      {"max", {x}},
      {"average", {x}},
      {"seqlastins", {x}},
      {"expand", {trained(n), steps(data(1))}},
      {"row_conv", {with(x, format("row_conv_conf {{ context_length: {} }}", kContext))}},
      {"kmax_seq_score", {steps(data(1))}, "beam_size: 4"},
      {.type = "eos_id", .inputs = {ids(n)}, .fields = "eos_id: 1", .givesValues = false},
      {"seqconcat", {x, x}},
      {"seqreshape", {x}, sized(n / 2)},
      {"subseq", {x, ids(1), ids(scale.steps)}},
      {"seq_slice", {x, always(1), always(scale.steps - 2)}},
      {"sub_nested_seq", {steps(x, SequenceLevel::kNested), always(1)}},
      {.type = "crf",
       .inputs = {scores, steps(ids(kTags))},
       .arithmetic = 2.0 * kTags * kTags + kElementary * kTags},
      {.type = "crf_decoding",
       .inputs = {scores},
       .arithmetic = 2.0 * kTags * kTags,
       .givesValues = false},
      {.type = "ctc", .inputs = {scores, transcript}, .arithmetic = aligning},
      {.type = "warp_ctc",
       .inputs = {scores, transcript},
       .fields = format("blank: {}", kTags - 1),
       .arithmetic = aligning},
  };
}

Cases recurrentLayers(const Scale& scale) {
  const int n = scale.width / 4;
  const std::string gates =
      kBias + R"(active_type: "tanh" active_gate_type: "sigmoid" active_state_type: "tanh")";
  return {
      {"recurrent", {steps(trained(n))}, kBias + R"(active_type: "tanh")"},
      {"lstmemory", {steps(trained(4 * n))}, gates},
      {"gated_recurrent", {steps(trained(3 * n))}, gates},
      {"lstm_step", {trained(4 * n), trained(n)}, gates},
      {"gru_step", {trained(3 * n), trained(n)}, gates},
      {.type = "get_output",
       .inputs = {trained(4 * n), trained(n)},
       .fields = R"(inputs { input_layer_name: "cell" input_layer_argument: "state" })",
       .before = R"(layers { name: "cell" type: "lstm_step" )" + gates + reads(0) + reads(1) + "}"},
  };
}

Cases imageLayers(const Scale& scale) {
  const int channels = scale.channels, side = scale.side;
  Input x = trained(channels * side * side);
  x.shape = format("height: {0} width: {0}", side);
  const std::string image = format("image_conf {{ channels: {} }}", channels);
  const std::string window = format("channels: {} filter_size: 3 padding: 1", channels);
  const std::string filters = format(" num_filters: {} ", channels);
  const Input region = {.type = {SlotKind::kDense, 6}, .row = {1, 2, 2, 6, 2, 6}};
  const auto pool = [&](const char* type, int size) {
    return with(
        x, format(R"(pool_conf {{ pool_type: "{}-projection" channels: {} size_x: {} stride: 2 }})",
                  type, channels, size));
  };
  Cases cases = {
      {"mixed",
       {term(x, "conv", filters + "conv_conf {" + window + "}")},
       sized(channels * side * side),
       "conv"},
      {"pool", {pool("max", 2)}, "", "max"},
      {"pool", {pool("max", 3)}, "", "overlapping max"},
      {"pool", {pool("avg", 2)}, "", "average"},
      {"pool", {pool("avg", 3)}, "", "overlapping average"},
      {"spp",
       {with(x, R"(spp_conf { pool_type: "max-projection" pyramid_height: 3 )" + image + "}")}},
      {"maxout", {with(x, "maxout_conf { groups: 2 " + image + "}")}},
      {"norm",
       {with(
           x,
           format(
               R"(norm_conf {{ norm_type: "cmrnorm-projection" channels: {} size: 5 scale: 0.01 pow: 0.75 }})",
               channels))}},
      {"bilinear_interp",
       {with(x, format("bilinear_interp_conf {{ {0} out_size_x: {1} out_size_y: {1} }}", image,
                       2 * side))}},
      {"pad", {with(x, "pad_conf { pad_c: [0, 0] pad_h: [1, 1] pad_w: [1, 1] " + image + "}")}},
      {"crop",
       {with(x, image)},
       format("axis: 2 offset: 1 shape: [1, {0}, {1}, {1}]", channels, side - 2)},
      {"blockexpand",
       {with(
           x,
           format(
               "block_expand_conf {{ channels: {} block_x: 2 block_y: 2 stride_x: 2 stride_y: 2 }}",
               channels))}},
      {"switch_order", {x}, "reshape_conf { height_axis: 0 width_axis: [1, 2, 3] }"},
      {"scale_sub_region", {with(x, "scale_sub_region_conf { value: 2 " + image + "}"), region}},
  };
  for (const char* type : {"exconv", "cudnn_conv", "exconvt", "cudnn_convt"}) {
    cases.push_back(
        {type, {with(x, "conv_conf {" + window + "}")}, filters + kBias + "shared_biases: true"});
  }
  for (const char* type : {"batch_norm", "cudnn_batch_norm", "mkldnn_batch_norm"}) {
    cases.push_back({type, {x}, kBias + reads(0, image) + reads(0) + reads(0)});
  }
  for (Case& test : cases) test.samples = scale.images;
  return cases;
}

}  // namespace

std::vector<Scale> scales() {
  return {{"small", 32, 64, 8, 1000, 4, 8, 8}, {"large", 512, 1024, 32, 100000, 16, 32, 32}};
}

Cases casesAt(const Scale& scale) {
  Cases all;
  for (const auto family :
       {sums, rowLayers, costs, recommenderLayers, sequenceLayers, recurrentLayers, imageLayers}) {
    std::ranges::move(family(scale), std::back_inserter(all));
  }
  return all;
}

}  // namespace benchmarks
