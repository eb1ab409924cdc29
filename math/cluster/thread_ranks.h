#pragma once

#include <functional>

#include "math/cluster/communicator.h"

namespace math {

// Not a std::exception, so that no handler takes it for a failure of its own.
struct AnotherRankFailed {};

// Runs `work` as each of `count` ranks of this process, rank 0 on the calling thread. If one
// throws, the others leave their next collective call by AnotherRankFailed, and the first failure
// is rethrown.
void runThreadRanks(int count, const std::function<void(Communicator&)>& work);

}  // namespace math
