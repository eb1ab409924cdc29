#pragma once

#include <functional>

#include "math/cluster/communicator.h"

namespace math {

// Runs `work` as each of `count` ranks of this process, rank 0 on the calling thread. If one throws,
// the others leave their next collective call by an exception, and the first failure is rethrown.
void runThreadRanks(int count, const std::function<void(Communicator&)>& work);

}  // namespace math
