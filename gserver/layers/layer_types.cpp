#include "gserver/layers/layer_types.h"

#include <algorithm>
#include <iterator>

namespace gserver {

std::vector<LayerType> basicLayerTypes() {
  return {
      {"data", makeData, LayerType::kPlain},
      {"fc", makeFullyConnected, LayerType::kTakesBias},
      {"mixed", makeMixed, LayerType::kTakesBias},
      {"addto", makeAddTo, LayerType::kTakesBias},
      {"concat", makeConcat, LayerType::kPlain},
      {"slope_intercept", makeSlopeIntercept, LayerType::kPlain},
      {"scaling", makeScaling, LayerType::kPlain},
      {"dot_prod", makeDotProduct, LayerType::kPlain},
      {"cos", makeCosine, LayerType::kPlain},
      {"maxid", makeMaxId, LayerType::kPlain},
      {"max", makeMaxPooling, LayerType::kTakesBias},
      {"average", makeAveragePooling, LayerType::kTakesBias},
      {"seqlastins", makeSequenceEnd, LayerType::kTakesBias},
      {"square_error", makeSquareError, LayerType::kCost},
      {"multi-class-cross-entropy", makeCrossEntropy, LayerType::kCost},
      {"multi_binary_label_cross_entropy", makeBinaryCrossEntropy, LayerType::kCost},
      {"sum_cost", makeSumCost, LayerType::kCost},
  };
}

std::span<const LayerType> layerTypes() {
  static const std::vector<LayerType> kTypes = [] {
    std::vector<LayerType> all;
    for (const auto family : {basicLayerTypes, coreLayerTypes, imageLayerTypes,
                              recommenderLayerTypes, recurrentLayerTypes, sequenceLayerTypes}) {
      std::ranges::copy(family(), std::back_inserter(all));
    }
    return all;
  }();
  return kTypes;
}

}  // namespace gserver
