#pragma once

#include "gserver/layer_setup.h"
#include "gserver/layers/recipes.h"
#include "math/kernels/core/kernels.h"

namespace gserver {

std::unique_ptr<Layer> makeClip(LayerSetup& setup);
std::unique_ptr<Layer> makeDataNorm(LayerSetup& setup);
std::unique_ptr<Layer> makeInterpolation(LayerSetup& setup);
std::unique_ptr<Layer> makePower(LayerSetup& setup);
std::unique_ptr<Layer> makeParametricRelu(LayerSetup& setup);
std::unique_ptr<Layer> makeScaleShift(LayerSetup& setup);

std::unique_ptr<Layer> makeDistance(LayerSetup& setup);
std::unique_ptr<Layer> makeUnitLength(LayerSetup& setup);
std::unique_ptr<Layer> makeUnitSum(LayerSetup& setup);
std::unique_ptr<Layer> makeSampledId(LayerSetup& setup);

std::unique_ptr<Layer> makeCircularShift(LayerSetup& setup);
std::unique_ptr<Layer> makeCosines(LayerSetup& setup);
std::unique_ptr<Layer> makeLinearCombination(LayerSetup& setup);
std::unique_ptr<Layer> makeOuterProduct(LayerSetup& setup);
std::unique_ptr<Layer> makeTensor(LayerSetup& setup);

std::unique_ptr<Layer> makeMultiplex(LayerSetup& setup);
std::unique_ptr<Layer> makeRepeat(LayerSetup& setup);
std::unique_ptr<Layer> makeResize(LayerSetup& setup);
std::unique_ptr<Layer> makeRotate(LayerSetup& setup);
std::unique_ptr<Layer> makeTranspose(LayerSetup& setup);

std::unique_ptr<Layer> makeSelectiveFullyConnected(LayerSetup& setup);
std::unique_ptr<Layer> makePrint(LayerSetup& setup);

std::unique_ptr<Layer> makeHuberClassification(LayerSetup& setup);
std::unique_ptr<Layer> makeHuberRegression(LayerSetup& setup);
std::unique_ptr<Layer> makeSmoothL1(LayerSetup& setup);
std::unique_ptr<Layer> makeRankCost(LayerSetup& setup);
std::unique_ptr<Layer> makeLambdaCost(LayerSetup& setup);
std::unique_ptr<Layer> makeHierarchicalSigmoid(LayerSetup& setup);
std::unique_ptr<Layer> makeNoiseContrast(LayerSetup& setup);

// The domain of a kernel whose lanes take the elements of each row's span.
inline View overSpans(const View& rows) {
  constexpr int kLanes = 16;
  return rows.columnRange(0, kLanes);
}

}  // namespace gserver
