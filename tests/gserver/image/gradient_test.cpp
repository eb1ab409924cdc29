#include "tests/gserver/gradient_check.h"

namespace tests {

GradientSuite gradientSuite() {
  // "picture" has 4 channels of 3 x 5 pixels, "strip" is a sequence of such, and "fixed" is data.
  // Random biases keep pixels apart, since differences fail where a maximum changes its place.
  const auto picture = [](const std::string& name, const std::string& source) {
    return fmt::format(R"(parameters {{ name: "{0}.b" initial_std: 1.5 }}
                          layers {{ name: "{0}" type: "fc" size: 60 height: 3 width: 5
                                    bias_parameter_name: "{0}.b" {1} }})",
                       name, in(source));
  };
  const std::string pictures = picture("picture", "one") + picture("strip", "steps") +
                               R"(layers { name: "fixed" type: "data" height: 3 width: 5 }
         layers { name: "filters" type: "fc" size: 32 inputs { input_layer_name: "dense" } }
         layers { name: "box" type: "slope_intercept" slope: 0 intercept: 2
                  inputs { input_layer_name: "counts" } })";
  const std::string bias = R"( bias_parameter_name: "bias" )";
  const auto conv = [](const std::string& more) {
    return "conv_conf { channels: 4 filter_size: 2 " + more + " }";
  };
  const auto pool = [](const std::string& type, const std::string& more) {
    return fmt::format(R"(pool_conf {{ pool_type: "{}" {} }})", type, more);
  };
  const auto spp = [](const std::string& type) {
    return fmt::format(R"(spp_conf {{ pool_type: "{}" pyramid_height: 3 }})", type);
  };
  const auto operation = [&](const std::string& type, int size) {
    return in("picture") + in("filters") +
           fmt::format(R"(operator_confs {{ type: "{}" input_indices: [0, 1] output_size: {}
                                            num_filters: 2 {} }})",
                       type, size, conv("stride: 2"));
  };
  const std::string byBatch = " use_global_stats: false moving_average_fraction: 1 ";
  const std::string gains = R"(norm_conf { norm_type: "cross-channel-norm" })";
  std::vector<Case> cases = {
      {"exconv", "num_filters: 6 shared_biases: true" + bias +
                     in("picture", conv("groups: 2 padding: 1 stride: 2 dilation: 2"))},
      {"exconv", "num_filters: 2" + in("picture", conv("")) + in("fixed", conv(""))},
      {"cudnn_conv", "num_filters: 2" + bias + in("strip", conv("stride_y: 2"))},
      {"exconvt", "num_filters: 2 shared_biases: true" + bias +
                      in("picture", conv("groups: 2 stride: 3 padding: 1 dilation_y: 2"))},
      {"cudnn_convt", "num_filters: 1" + in("picture", conv(""))},
      {"mixed", "shared_biases: true bias_size: 2" + bias +
                    term("picture", "conv", "num_filters: 2 " + conv(""))},
      {"concat2", term("picture", "convt", "num_filters: 1 " + conv("stride: 2")) +
                      term("fixed", "conv", "num_filters: 2 " + conv("groups: 2"))},
      {"mixed", operation("conv", 4)},
      {"mixed", operation("convt", 120)},
      {"pool", in("picture", pool("max-projection", "size_x: 2 stride: 2"))},
      {"pool", in("picture", pool("cudnn-max-pool", "size_x: 3 stride: 2"))},
      {"pool", in("strip", pool("avg-projection", "size_x: 3 stride: 2 padding: 1"))},
      {"pool", in("picture", pool("cudnn-avg-incl-pad-pool", "size_x: 2 stride: 2 padding: 1"))},
      {"spp", in("picture", spp("max-projection"))},
      {"spp", in("picture", spp("avg-projection"))},
      {"maxout", in("a", "maxout_conf { groups: 5 image_conf { channels: 5 } }")},
      {"batch_norm", byBatch + bias + in("picture")},
      {"cudnn_batch_norm", byBatch + in("strip")},
      {"mkldnn_batch_norm", byBatch + bias + in("a")},
      {"norm", in("picture",
                  R"(norm_conf { norm_type: "cmrnorm-projection" size: 2 scale: 1 pow: 0.75 })")},
      // The original's was wrong for unequal gains, and crashed on data.
      {"norm", in("picture", gains)},
      {"norm", in("fixed", gains)},
      {"bilinear_interp", in("picture", "bilinear_interp_conf { out_size_x: 3 out_size_y: 7 }")},
      {"pad", in("picture", "pad_conf { pad_c: [1, 0] pad_w: [2, 1] }")},
      {"crop", "axis: 1 offset: [2, 0, 1] shape: [0, 2, 2, 3]" + in("picture")},
      {"blockexpand",
       in("strip", "block_expand_conf { block_x: 2 block_y: 2 stride_x: 2 stride_y: 1 }")},
      {"switch_order", "reshape_conf { height_axis: [0, 1] width_axis: [2, 3] }" + in("picture")},
      {"scale_sub_region", in("picture", "scale_sub_region_conf { value: 9 }") + in("box")},
  };
  for (Case& test : cases) {
    test.before = pictures;
    test.moreSlots = {{SlotKind::kDense, 60}};
  }
  return {.types = gserver::imageLayerTypes(), .withoutGradient = {}, .cases = cases};
}

}  // namespace tests
