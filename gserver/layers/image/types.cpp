#include "gserver/layers/layer_types.h"

namespace gserver {

std::vector<LayerType> imageLayerTypes() { return {}; }

}  // namespace gserver
