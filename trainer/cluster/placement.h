#pragma once

#include "math/cluster/communicator.h"

namespace trainer {

// Where the ranks of a job are.
struct Placement {
  explicit Placement(math::Communicator& ranks);

  int machines = 1;
  int processesOnMachine = 1;  // ranks that are threads share one
  int placeOnMachine = 0;      // this rank's, from 0
  // The cores that a rank has to itself, and at least 1. It is the least of any rank, since all
  // must plan as many batches at a time.
  int cores = 1;
};

}  // namespace trainer
