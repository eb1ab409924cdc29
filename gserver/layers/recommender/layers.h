#pragma once

#include <memory>

#include "gserver/layer.h"

namespace gserver {

// 1 / the config's temperature, which it checks.
float inverseTemperature(LayerSetup& setup);

std::unique_ptr<Layer> makeFactorizationMachine(LayerSetup& setup);

std::unique_ptr<Layer> makeFieldEmbedding(LayerSetup& setup);
std::unique_ptr<Layer> makeFmInteraction(LayerSetup& setup);
std::unique_ptr<Layer> makeDotInteraction(LayerSetup& setup);
std::unique_ptr<Layer> makeCross(LayerSetup& setup);

std::unique_ptr<Layer> makeHistoryAttention(LayerSetup& setup);

std::unique_ptr<Layer> makeLogisticCost(LayerSetup& setup);
std::unique_ptr<Layer> makeInBatchSoftmax(LayerSetup& setup);
std::unique_ptr<Layer> makeSampledSoftmax(LayerSetup& setup);

}  // namespace gserver
