#pragma once

#include "binding/gil.h"

namespace binding {

// Python's forks wait while one lives. A child has only the thread that forked, so any other's
// locks would stay held there, and its work half done. Its thread must not hold or take the GIL.
class ForkDelay {
 public:
  ForkDelay();
  ~ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
};

// Once, as the extension is loaded.
void watchForks();

// Runs it without the GIL.
template <class Work>
auto betweenForks(const Work& work) {
  const ReleasedGil released;
  const ForkDelay delay;
  return work();
}

}  // namespace binding
