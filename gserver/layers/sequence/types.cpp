#include "gserver/layers/layer_types.h"

namespace gserver {

std::vector<LayerType> sequenceLayerTypes() { return {}; }

}  // namespace gserver
