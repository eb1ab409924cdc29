#include "math/cluster/thread_ranks.h"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "math/cluster/transport.h"

namespace math {
namespace {

// Messages are copied as they are sent, so a rank that fails may free its memory at once.
using Message = std::vector<std::byte>;

struct Mailbox {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::pair<int, int>, std::deque<Message>> queues;  // by channel and sender
  std::vector<Message> spare;
  bool isClosed = false;
};

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(std::span<Mailbox> mailboxes, int rank) : mailboxes_(mailboxes), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(mailboxes_.size()); }

  void send(int channel, int to, std::span<const std::byte> bytes) override {
    Mailbox& box = mailboxes_[to];
    const std::lock_guard lock(box.mutex);
    Message& message = box.queues[{channel, rank_}].emplace_back();
    if (!box.spare.empty()) {
      message = std::move(box.spare.back());
      box.spare.pop_back();
    }
    message.assign(bytes.begin(), bytes.end());
    box.changed.notify_one();
  }

  void receive(int channel, int from, std::span<std::byte> room) override {
    expected_[channel].push_back({from, room});
  }

  bool isDone(int channel) override {
    const std::lock_guard lock(mailboxes_[rank_].mutex);
    return deliver(channel);
  }

  void wait(int channel) override {
    std::unique_lock lock(mailboxes_[rank_].mutex);
    mailboxes_[rank_].changed.wait(lock, [&] { return deliver(channel); });
  }

 private:
  struct Expected {
    int from;
    std::span<std::byte> room;
  };

  // Returns whether nothing more is expected.
  bool deliver(int channel) {
    Mailbox& box = mailboxes_[rank_];
    std::vector<Expected>& expected = expected_[channel];
    std::erase_if(expected, [&](const Expected& wanted) {
      std::deque<Message>& queue = box.queues[{channel, wanted.from}];
      if (queue.empty()) return false;
      if (queue.front().size() != wanted.room.size()) {
        throw std::logic_error("the ranks are out of step");
      }
      std::ranges::copy(queue.front(), wanted.room.begin());
      box.spare.push_back(std::move(queue.front()));
      queue.pop_front();
      return true;
    });
    if (!expected.empty() && box.isClosed) throw AnotherRankFailed();
    return expected.empty();
  }

  std::span<Mailbox> mailboxes_;
  int rank_;
  std::map<int, std::vector<Expected>> expected_;  // by channel
};

}  // namespace

void runThreadRanks(int count, const std::function<void(Communicator&)>& work) {
  std::vector<Mailbox> mailboxes(count);
  std::once_flag hasFailed;
  std::exception_ptr failure;
  const auto noteFailure = [&] {
    std::call_once(hasFailed, [&] { failure = std::current_exception(); });
    for (Mailbox& box : mailboxes) {
      const std::lock_guard lock(box.mutex);
      box.isClosed = true;
      box.changed.notify_one();
    }
  };
  const auto run = [&](int rank) {
    try {
      Communicator ranks(std::make_unique<ThreadTransport>(mailboxes, rank));
      work(ranks);
    } catch (...) {
      noteFailure();
    }
  };
  std::vector<std::jthread> threads;
  try {
    for (int rank = 1; rank < count; ++rank) threads.emplace_back(run, rank);
    run(0);
  } catch (...) {
    noteFailure();
  }
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace math
