#include "gserver/layers/layer_types.h"

namespace gserver {

std::vector<LayerType> coreLayerTypes() { return {}; }

}  // namespace gserver
