#pragma once

#include <span>
#include <vector>

#include "gserver/engine/result_ring.h"

namespace gserver {

// Gives every rank the results that one rank alone would have had: those of all shares in turn.
// `joined` gets each result of the first batch, then each of the next.
void joinResults(const Schema& schema, std::span<const BatchResults> batches,
                 std::vector<JoinedResult>& joined);

}  // namespace gserver
