#pragma once

#include <array>
#include <csignal>

namespace binding {

// Some GPU drivers compile with LLVM, whose own handlers would end the interpreter at Ctrl-C.
// This puts the script's back.
class KeepSignalHandlers {
 public:
  explicit KeepSignalHandlers(bool isNeeded) : count_(isNeeded ? kSignals.size() : 0) {
    for (size_t i = 0; i < count_; ++i) sigaction(kSignals[i], nullptr, &before_[i]);
  }
  ~KeepSignalHandlers() {
    for (size_t i = 0; i < count_; ++i) sigaction(kSignals[i], &before_[i], nullptr);
  }
  KeepSignalHandlers(const KeepSignalHandlers&) = delete;
  KeepSignalHandlers& operator=(const KeepSignalHandlers&) = delete;

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE};

  size_t count_;
  std::array<struct sigaction, kSignals.size()> before_;
};

}  // namespace binding
