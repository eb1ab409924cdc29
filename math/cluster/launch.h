#pragma once

#include <optional>

#include "math/cluster/mpi_plugin.h"

namespace math {

// What mpirun or srun told this process.
struct Launch {
  int rank = 0;
  int size = 1;

  // Nothing unless it is one of several. A batch script, a job array's task and a step of one task
  // are plain processes.
  static std::optional<Launch> find();

  // Loads the plug-in and waits for the other ranks. Throws a MachineError that says what is amiss.
  std::unique_ptr<MpiTransport> startMpi() const;
};

}  // namespace math
