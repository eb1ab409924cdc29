#pragma once

#include <cstdint>

#include "gserver/parameters/stored_array.h"
#include "math/thread_pool.h"

namespace paddle {
class ParameterConfig;
}

namespace gserver {

// It follows from the seed and the parameter's name.
uint64_t initialStream(const paddle::ParameterConfig& config, uint64_t seed);

void drawInitialValues(const StoredArray& values, const paddle::ParameterConfig& config,
                       uint64_t seed, math::ThreadPool& pool);

// Zeroes the given share of the values, smallest first, and sets the mask to 1 at the rest.
void prune(const StoredArray& values, const StoredArray& mask, float share);

}  // namespace gserver
