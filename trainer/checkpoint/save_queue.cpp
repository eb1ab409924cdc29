#include "trainer/checkpoint/save_queue.h"

#include <utility>

namespace trainer {

void SaveQueue::add(std::function<void()> save) {
  std::shared_future<void> before;
  if (!pending_.empty()) before = pending_.back();
  // The future keeps its function, so that lets go of its snapshot and of the save before.
  pending_.push_back(std::async(std::launch::async, [before, save = std::move(save)]() mutable {
    if (before.valid()) std::exchange(before, {}).get();
    std::exchange(save, {})();
  }));
}

void SaveQueue::waitUntilAtMost(size_t pending) try {
  for (; pending_.size() > pending; pending_.pop_front()) pending_.front().get();
} catch (...) {
  pending_.clear();
  throw;
}

bool SaveQueue::isBusy() {
  while (!pending_.empty() &&
         pending_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    waitUntilAtMost(pending_.size() - 1);
  }
  return !pending_.empty();
}

}  // namespace trainer
