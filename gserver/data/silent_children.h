#pragma once

#include <utility>

namespace gserver {

// While it lives, the Python processes that this thread starts may print to nowhere.
class SilentChildren {
 public:
  explicit SilentChildren(bool areSilent) : before_(std::exchange(now_, areSilent)) {}
  SilentChildren(const SilentChildren&) = delete;
  SilentChildren& operator=(const SilentChildren&) = delete;
  ~SilentChildren() { now_ = before_; }

  static bool areAskedFor() { return now_; }

 private:
  static inline thread_local bool now_ = false;
  bool before_;
};

}  // namespace gserver
