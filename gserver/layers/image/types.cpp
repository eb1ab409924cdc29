#include "gserver/layers/image/types.h"

#include "gserver/layers/layer_types.h"

namespace gserver {

// The original chose the names with a library in them by device. Here they are aliases.
std::vector<LayerType> imageLayerTypes() {
  return {
      {"exconv", image::makeConvolution, LayerType::kTakesBias},
      {"cudnn_conv", image::makeConvolution, LayerType::kTakesBias},
      {"exconvt", image::makeTransposedConvolution, LayerType::kTakesBias},
      {"cudnn_convt", image::makeTransposedConvolution, LayerType::kTakesBias},
      {"pool", image::makePooling, LayerType::kPlain},
      {"spp", image::makePyramidPooling, LayerType::kPlain},
      {"maxout", image::makeMaxout, LayerType::kPlain},
      {"batch_norm", image::makeBatchNorm, LayerType::kTakesBias},
      {"cudnn_batch_norm", image::makeBatchNorm, LayerType::kTakesBias},
      {"mkldnn_batch_norm", image::makeBatchNorm, LayerType::kTakesBias},
      {"norm", image::makeNorm, LayerType::kPlain},
      {"bilinear_interp", image::makeBilinear, LayerType::kPlain},
      {"pad", image::makePad, LayerType::kPlain},
      {"crop", image::makeCrop, LayerType::kPlain},
      {"blockexpand", image::makeBlockExpand, LayerType::kPlain},
      {"switch_order", image::makeSwitchOrder, LayerType::kPlain},
      {"scale_sub_region", image::makeScaleSubRegion, LayerType::kPlain},
  };
}

}  // namespace gserver
