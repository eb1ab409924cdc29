#pragma once

#include <gflags/gflags.h>

#include <limits>

#include "math/error.h"

namespace trainer {

inline bool wasGiven(const char* flag) {
  return !gflags::GetCommandLineFlagInfoOrDie(flag).is_default;
}

inline int within(const char* flag, int value, int least,
                  int most = std::numeric_limits<int>::max()) {
  if (value < least) throw math::Error("--{} is {}, but must be at least {}", flag, value, least);
  if (value > most) throw math::Error("--{} is {}, but must be at most {}", flag, value, most);
  return value;
}

}  // namespace trainer
