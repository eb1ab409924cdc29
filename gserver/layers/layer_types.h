#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gserver/layer.h"

namespace gserver {

// Every type that a LayerConfig may name.
std::span<const LayerType> layerTypes();

// The types of this folder, and of each folder within it.
std::vector<LayerType> basicLayerTypes();
std::vector<LayerType> coreLayerTypes();
std::vector<LayerType> imageLayerTypes();
std::vector<LayerType> recommenderLayerTypes();
std::vector<LayerType> recurrentLayerTypes();
std::vector<LayerType> sequenceLayerTypes();

std::unique_ptr<Layer> makeData(LayerSetup& setup);

std::unique_ptr<Layer> makeFullyConnected(LayerSetup& setup);
std::unique_ptr<Layer> makeMixed(LayerSetup& setup);
std::unique_ptr<Layer> makeAddTo(LayerSetup& setup);
std::unique_ptr<Layer> makeConcat(LayerSetup& setup);
std::unique_ptr<Layer> makeConcatOfProjections(LayerSetup& setup);

std::unique_ptr<Layer> makeSlopeIntercept(LayerSetup& setup);
std::unique_ptr<Layer> makeScaling(LayerSetup& setup);
std::unique_ptr<Layer> makeDotProduct(LayerSetup& setup);
std::unique_ptr<Layer> makeCosine(LayerSetup& setup);
std::unique_ptr<Layer> makeMaxId(LayerSetup& setup);

std::unique_ptr<Layer> makeMaxPooling(LayerSetup& setup);
std::unique_ptr<Layer> makeAveragePooling(LayerSetup& setup);
std::unique_ptr<Layer> makeSequenceEnd(LayerSetup& setup);

std::unique_ptr<Layer> makeSquareError(LayerSetup& setup);
std::unique_ptr<Layer> makeCrossEntropy(LayerSetup& setup);
std::unique_ptr<Layer> makeBinaryCrossEntropy(LayerSetup& setup);
std::unique_ptr<Layer> makeSoftBinaryCrossEntropy(LayerSetup& setup);
std::unique_ptr<Layer> makeSelfNormCrossEntropy(LayerSetup& setup);
std::unique_ptr<Layer> makeSumCost(LayerSetup& setup);

}  // namespace gserver
