#pragma once

#include <functional>

#include "trainer/options.h"

namespace trainer {

// Parses the flags and runs the job on each rank of this process: the only one, one of those that
// mpirun or srun started, or one for each GPU. Shows any failure, and returns the exit status.
int runOnRanks(int argc, char** argv, const std::function<int(const Options&)>& job);

}  // namespace trainer
