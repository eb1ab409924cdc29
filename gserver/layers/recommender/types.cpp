#include "gserver/layers/layer_types.h"
#include "gserver/layers/recommender/layers.h"

namespace gserver {

std::vector<LayerType> recommenderLayerTypes() {
  return {
      {"factorization_machine", makeFactorizationMachine, LayerType::kPlain},
      {"field_embedding", makeFieldEmbedding, LayerType::kPlain},
      {"fm_interaction", makeFmInteraction, LayerType::kPlain},
      {"dot_interaction", makeDotInteraction, LayerType::kPlain},
      {"cross", makeCross, LayerType::kPlain},
      {"history_attention", makeHistoryAttention, LayerType::kPlain},
      {"logistic_cost", makeLogisticCost, LayerType::kCost},
      {"in_batch_softmax", makeInBatchSoftmax, LayerType::kCost},
      {"sampled_softmax", makeSampledSoftmax, LayerType::kCost},
  };
}

}  // namespace gserver
