#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "math/cpu/cpu_task.h"
#include "math/thread_pool.h"

namespace math {

class CpuLoop;

// Divides each wave among the threads, with a barrier after it.
class CpuWaves {
 public:
  using MakeTask = std::function<std::unique_ptr<CpuTask>(const Chain&)>;

  CpuWaves(const std::vector<Wave>& waves, ThreadPool& pool, const MakeTask& make);
  ~CpuWaves();

  void run(const Addresses& addresses) const;

 private:
  struct Part {
    CpuTask* task;
    int index;
    int count;
  };
  struct Estimate {
    double nanoseconds;  // if all rows are live
    View rows;
  };
  // Parts for each share, or else a loop, which divides its own work.
  struct Round {
    std::vector<std::vector<Part>> shares;
    std::unique_ptr<CpuLoop> loop;
    std::vector<Estimate> estimates = {};

    bool isWorthSharing(const Addresses& addresses) const;
  };
  using Tasks = std::vector<std::unique_ptr<CpuTask>>;

  // Returns the tasks that must follow these.
  Tasks addRound(Tasks tasks);

  ThreadPool& pool_;
  Tasks tasks_;
  std::vector<Round> rounds_;
};

}  // namespace math
