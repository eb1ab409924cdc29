#include "binding/forks.h"

#include <pybind11/pybind11.h>

#include <atomic>
#include <mutex>
#include <utility>

namespace binding {
namespace {

std::mutex forking;  // held from before a fork until after it, so that no new work starts
std::atomic<int> delays = 0;
// The thread that forks may still collect garbage, and so free a machine.
thread_local bool isForking = false;

void beforeFork() {
  const ReleasedGil released;
  forking.lock();
  isForking = true;
  while (const int count = delays) delays.wait(count);
}

void afterFork() {
  if (std::exchange(isForking, false)) forking.unlock();
}

}  // namespace

ForkDelay::ForkDelay() {
  std::unique_lock lock(forking, std::defer_lock);
  if (!isForking) lock.lock();
  ++delays;
}

ForkDelay::~ForkDelay() {
  if (--delays == 0) delays.notify_all();
}

// Not pthread_atfork: the engine and GPU drivers start programs in the midst of their own work.
void watchForks() {
  namespace py = pybind11;
  const py::cpp_function before(beforeFork), after(afterFork);
  py::module_::import("os").attr("register_at_fork")(py::arg("before") = before,
                                                     py::arg("after_in_parent") = after,
                                                     py::arg("after_in_child") = after);
}

}  // namespace binding
