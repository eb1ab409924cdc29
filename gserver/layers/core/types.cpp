#include "gserver/layers/core/core_layers.h"
#include "gserver/layers/layer_types.h"

namespace gserver {

std::vector<LayerType> coreLayerTypes() {
  return {
      {"concat2", makeConcatOfProjections, LayerType::kTakesBias},
      {"clip", makeClip, LayerType::kPlain},
      {"data_norm", makeDataNorm, LayerType::kPlain},
      {"interpolation", makeInterpolation, LayerType::kPlain},
      {"power", makePower, LayerType::kPlain},
      {"prelu", makeParametricRelu, LayerType::kPlain},
      {"scale_shift", makeScaleShift, LayerType::kTakesBias},
      {"l2_distance", makeDistance, LayerType::kPlain},
      {"row_l2_norm", makeUnitLength, LayerType::kPlain},
      {"sum_to_one_norm", makeUnitSum, LayerType::kPlain},
      {"sampling_id", makeSampledId, LayerType::kPlain},
      {"conv_shift", makeCircularShift, LayerType::kPlain},
      {"cos_vm", makeCosines, LayerType::kPlain},
      {"convex_comb", makeLinearCombination, LayerType::kPlain},
      {"out_prod", makeOuterProduct, LayerType::kPlain},
      {"tensor", makeTensor, LayerType::kTakesBias},
      {"multiplex", makeMultiplex, LayerType::kPlain},
      {"featmap_expand", makeRepeat, LayerType::kPlain},
      {"resize", makeResize, LayerType::kPlain},
      {"rotate", makeRotate, LayerType::kPlain},
      {"trans", makeTranspose, LayerType::kPlain},
      {"selective_fc", makeSelectiveFullyConnected, LayerType::kTakesBias},
      {"print", makePrint, LayerType::kPlain},
      {"multi_class_cross_entropy_with_selfnorm", makeSelfNormCrossEntropy, LayerType::kCost},
      {"soft_binary_class_cross_entropy", makeSoftBinaryCrossEntropy, LayerType::kCost},
      {"huber_classification", makeHuberClassification, LayerType::kCost},
      {"huber_regression", makeHuberRegression, LayerType::kCost},
      {"smooth_l1", makeSmoothL1, LayerType::kCost},
      {"rank-cost", makeRankCost, LayerType::kCost},
      {"lambda_cost", makeLambdaCost, LayerType::kCost},
      {"hsigmoid", makeHierarchicalSigmoid, LayerType::kCost},
      {"nce", makeNoiseContrast, LayerType::kCost},
  };
}

}  // namespace gserver
