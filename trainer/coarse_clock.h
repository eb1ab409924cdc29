#pragma once

#include <cstdint>
#include <ctime>

namespace trainer {

// This clock is read without a system call on every kernel and hypervisor, and in signal handlers.
inline int64_t coarseMilliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace trainer
