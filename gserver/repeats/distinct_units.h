#pragma once

#include <cstdint>
#include <vector>

#include "gserver/data/batch.h"
#include "gserver/repeats/row_key.h"

namespace gserver {

// Numbers the samples or steps that differ in a key's slots, in the order in which they first
// occur. `places` gets each one's number, and `firsts` the first that has each number.
// The slots hold ids or sparse rows, and are not nested.
void numberDistinctUnits(const Batch& batch, const RowKey& key, std::vector<int32_t>& places,
                         std::vector<int32_t>& firsts);

}  // namespace gserver
