#include "trainer/cluster/placement.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "math/cgroup.h"
#include "math/thread_pool.h"

namespace trainer {
namespace {

struct Place {
  std::array<char, 256> machine;
  pid_t process;
  cpu_set_t cores;

  bool sharesCoresWith(const Place& other) const {
    cpu_set_t both;
    CPU_AND(&both, &cores, &other.cores);
    return CPU_COUNT(&both) > 0;
  }
};

}  // namespace

Placement::Placement(math::Communicator& ranks) {
  Place own{};
  gethostname(own.machine.data(), own.machine.size());
  own.process = getpid();
  sched_getaffinity(0, sizeof own.cores, &own.cores);

  std::set<decltype(own.machine)> names;
  std::set<pid_t> processes;
  int onMachine = 0;
  int onCores = 0;
  for (int rank = 0; const Place& place : ranks.fromEach(own)) {
    names.insert(place.machine);
    if (rank++ == ranks.rank()) placeOnMachine = onMachine;
    if (place.machine != own.machine) continue;
    processes.insert(place.process);
    ++onMachine;
    onCores += own.sharesCoresWith(place);
  }
  machines = static_cast<int>(names.size());
  processesOnMachine = static_cast<int>(processes.size());

  int share = math::allowedCores() / std::max(onCores, 1);
  if (const auto quota = math::cgroupCoreLimit()) share = std::min(share, *quota / onMachine);
  cores = std::max(1, std::ranges::min(ranks.fromEach(share)));
}

}  // namespace trainer
