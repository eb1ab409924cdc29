#include "gserver/layers/layer_types.h"

namespace gserver {

std::vector<LayerType> coreLayerTypes() {
  return {
      {"concat2", makeConcatOfProjections, LayerType::kTakesBias},
  };
}

}  // namespace gserver
