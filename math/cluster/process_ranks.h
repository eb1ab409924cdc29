#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "math/cluster/communicator.h"
#include "math/cluster/launch.h"

namespace math {

// This process as one rank of an MPI job, which ends as a whole.
//
// Two threads of its own tell the other ranks that it lives, and listen for them, whatever the
// caller is busy with. So a slow rank is waited for, but not one that is dead, stopped or cut off.
class ProcessRanks {
 public:
  struct Settings {
    std::chrono::seconds timeLimit;  // for a rank's silence, and for MPI's start and end
    int statusAfterLoss;
    std::function<void(const std::string&)> showLoss;
  };

  // Waits for the other ranks to start.
  ProcessRanks(const Launch& launch, Settings settings);
  ~ProcessRanks();

  Communicator& communicator();

  // One of these two must end the job. This one waits for all ranks to call it.
  void finish();
  // Ends every rank's process with the status. Of the ranks that fail together, only the lowest
  // calls `show`.
  [[noreturn]] void fail(int status, const std::function<void()>& show);

 private:
  class Watch;
  std::unique_ptr<Watch> watch_;
  std::unique_ptr<Communicator> communicator_;
};

}  // namespace math
