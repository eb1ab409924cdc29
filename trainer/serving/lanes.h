#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "trainer/processors.h"
#include "trainer/serving/trained_model.h"

namespace trainer {

// What is left to do for a piece of a job, in the pieces' order and on the thread that called.
using Delivery = std::function<void()>;

// Spreads the pieces of jobs over threads, for any number of callers at once.
//
// On the CPU, a lane is one thread's own networks on the machine's parameters. Each piece runs from
// its cells to its results in one lane, so threads meet only between rounds of pieces. A job of one
// piece wakes no other thread, and nor does a job that finds them busy. A GPU is a single lane, in
// which callers take turns. After a fork the child makes threads and lanes of its own.
class Lanes {
 public:
  using Work = std::function<Delivery(TrainedModel& lane, size_t piece)>;
  using MakeLane = std::function<std::unique_ptr<TrainedModel>(math::Device&, math::ThreadPool&,
                                                               std::shared_ptr<NetworksLock>)>;

  // The processors must outlive it.
  Lanes(Processors& processors, MakeLane makeLane);
  ~Lanes();

  // How many pieces of one job run at once.
  size_t count() const { return isHost_ ? processors_.pool->shares() : 1; }
  // How many threads each of them has.
  size_t threadsOfLane() const { return isHost_ ? 1 : processors_.pool->shares(); }

  // If pieces throw, the first one's exception is passed on.
  void run(size_t pieces, const Work& work);
  // For other work on all threads. It waits for them.
  void withPool(const std::function<void(math::ThreadPool&)>& work);

 private:
  struct Lane;
  struct Crew;

  Crew& crew();
  Delivery runInLane(Crew& crew, size_t piece, const Work& work);

  Processors& processors_;
  MakeLane makeLane_;
  bool isHost_;
  std::atomic<Crew*> crew_;  // owned, unless it is a parent process's
};

}  // namespace trainer
