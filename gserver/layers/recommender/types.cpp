#include "gserver/layers/layer_types.h"

namespace gserver {

std::vector<LayerType> recommenderLayerTypes() { return {}; }

}  // namespace gserver
