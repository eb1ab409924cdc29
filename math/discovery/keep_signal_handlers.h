#pragma once

#include <array>
#include <csignal>

namespace math {

// Hold one while a device is opened. Some OpenCL drivers then install LLVM's handlers, which would
// end a host program at Ctrl-C. Only SIGFPE stays theirs: PoCL's kernels may need it.
class KeepSignalHandlers {
 public:
  KeepSignalHandlers() {
    for (int signal = 1; signal < kSignals; ++signal) sigaction(signal, nullptr, &before_[signal]);
  }
  ~KeepSignalHandlers() {
    for (int signal = 1; signal < kSignals; ++signal) {
      if (signal != SIGFPE) sigaction(signal, &before_[signal], nullptr);
    }
  }
  KeepSignalHandlers(const KeepSignalHandlers&) = delete;
  KeepSignalHandlers& operator=(const KeepSignalHandlers&) = delete;

 private:
  static constexpr int kSignals = 32;  // the standard ones
  std::array<struct sigaction, kSignals> before_{};
};

}  // namespace math
