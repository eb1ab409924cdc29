#pragma once

#include <memory>

#include "gserver/layer.h"

namespace gserver::image {

std::unique_ptr<Layer> makeConvolution(LayerSetup& setup);
std::unique_ptr<Layer> makeTransposedConvolution(LayerSetup& setup);

std::unique_ptr<Layer> makePooling(LayerSetup& setup);
std::unique_ptr<Layer> makePyramidPooling(LayerSetup& setup);
std::unique_ptr<Layer> makeMaxout(LayerSetup& setup);

std::unique_ptr<Layer> makeBatchNorm(LayerSetup& setup);
std::unique_ptr<Layer> makeNorm(LayerSetup& setup);

std::unique_ptr<Layer> makeBilinear(LayerSetup& setup);
std::unique_ptr<Layer> makePad(LayerSetup& setup);
std::unique_ptr<Layer> makeCrop(LayerSetup& setup);
std::unique_ptr<Layer> makeBlockExpand(LayerSetup& setup);
std::unique_ptr<Layer> makeSwitchOrder(LayerSetup& setup);
std::unique_ptr<Layer> makeScaleSubRegion(LayerSetup& setup);

}  // namespace gserver::image
