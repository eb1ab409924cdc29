#include "gserver/layers/layer_types.h"

namespace gserver {

std::vector<LayerType> recurrentLayerTypes() { return {}; }

}  // namespace gserver
