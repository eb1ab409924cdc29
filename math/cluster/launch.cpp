#include "math/cluster/launch.h"

#include <cstdlib>

#include "math/discovery/shared_library.h"
#include "math/error.h"
#include "math/installation.h"

namespace math {
namespace {

struct Launcher {
  const char* rankVariable;
  const char* sizeVariable;
};
// Slurm comes last: an mpirun inside a Slurm job starts its own daemons as a step.
constexpr Launcher kLaunchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

bool isSet(const char* variable) { return std::getenv(variable) != nullptr; }

}  // namespace

std::optional<Launch> Launch::find() {
  for (const Launcher& launcher : kLaunchers) {
    const char* rank = std::getenv(launcher.rankVariable);
    const char* size = std::getenv(launcher.sizeVariable);
    if (rank == nullptr || size == nullptr) continue;
    const Launch launch{std::atoi(rank), std::atoi(size)};
    if (launch.size < 2 || launch.rank < 0 || launch.rank >= launch.size) break;
    return launch;
  }
  return std::nullopt;
}

std::unique_ptr<MpiTransport> Launch::startMpi() const {
  const auto obstacle = [&](const std::string& what) {
    return MachineError("this process is one of {} tasks, but {}", size, what);
  };
  const std::filesystem::path file = resourceDirectory() / "libpaddle_mpi.so";
  if (!exists(file)) {
    throw obstacle(
        "this build has no MPI plug-in; start one task, or install libopenmpi-dev and "
        "build again");
  }
  if (!isSet("OMPI_COMM_WORLD_RANK") && !isSet("PMI_RANK") && !isSet("PMIX_RANK")) {
    throw obstacle("srun gave them no way to find each other; pass it --mpi=pmix, or use mpirun");
  }
  const SharedLibrary library(file);
  if (!library) {
    throw obstacle(fmt::format("MPI cannot be loaded ({}); install Open MPI on every machine",
                               library.error()));
  }
  auto* start = library.find<StartMpi>(kMpiEntry);
  if (start == nullptr)
    throw obstacle(file.string() + " belongs to another version of this program");
  std::unique_ptr<MpiTransport> mpi(start());
  if (mpi->size() != size || mpi->rank() != rank) {
    throw obstacle(fmt::format(
        "MPI counts {}; use the mpirun of the MPI that this was built with, or srun --mpi=pmix",
        mpi->size()));
  }
  return mpi;
}

}  // namespace math
