#pragma once

#include <atomic>

// Lets a signal handler end a long wait or a test at a place from which training can be saved.
namespace gserver {

// Not a std::exception, so that nothing takes it for a failure.
struct Interrupted {};

inline std::atomic<bool> isInterrupted = false;

inline void throwIfInterrupted() {
  if (isInterrupted.load(std::memory_order_relaxed)) throw Interrupted{};
}

}  // namespace gserver
