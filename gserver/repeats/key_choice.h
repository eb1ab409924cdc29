#pragma once

#include "gserver/repeats/row_graph.h"
#include "gserver/repeats/row_merging.h"

namespace gserver {

// Gives each node the key under which the step is estimated to take the least time. The estimate
// looks at the config and the kind of device, never at data, so every run of a job chooses alike.
void chooseKeys(RowGraph& graph, const NetworkParts& network, RowMerging merging, bool isOnHost);

}  // namespace gserver
