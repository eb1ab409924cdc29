#pragma once

#include <functional>

#include "math/cluster/communicator.h"
#include "tests/gserver/harness.h"

namespace tests {

// Runs `work` on each of several ranks, with a machine on a "cpu" or "opencl" device of its own.
void onRanks(int count, const Harness::Setup& setup,
             const std::function<void(Harness&, math::Communicator&)>& work,
             const std::string& device = "cpu");

// Every rank must end with the figures, predictions, values and training state of a rank alone.
// Some of the batches are smaller than the number of ranks.
void expectSameOnRanks(int count, const Harness::Setup& setup, const std::string& device = "cpu");

}  // namespace tests
