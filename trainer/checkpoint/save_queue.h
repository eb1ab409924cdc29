#pragma once

#include <deque>
#include <functional>
#include <future>

namespace trainer {

// Runs saves in order, beside the thread that trains. After one fails, the rest are dropped.
class SaveQueue {
 public:
  void add(std::function<void()> save);

  // These two throw what a save threw.
  void waitUntilAtMost(size_t pending);
  bool isBusy();

 private:
  std::deque<std::shared_future<void>> pending_;  // destroying one waits for it
};

}  // namespace trainer
