#pragma once

#include <memory>
#include <vector>

#include "math/device.h"
#include "math/operation.h"
#include "math/thread_pool.h"

namespace math {

// Divides each wave among the pool's shares, with one barrier after it. A share gets the same
// rows of every large operation, so a batch's activations stay in its core's cache.
std::unique_ptr<Program> compileForCpu(const std::vector<Wave>& waves, Feed feed, ThreadPool& pool);

}  // namespace math
