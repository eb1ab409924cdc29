#pragma once

namespace trainer {

// Scripts rely on these: see docs/command-line.md.
inline constexpr int kSuccess = 0;
inline constexpr int kBadInput = 1;  // gflags, too, exits with 1
inline constexpr int kMachineFault = 2;
inline constexpr int kInternalError = 3;
inline constexpr int kPreempted = 4;  // by a signal; --resume carries on

}  // namespace trainer
