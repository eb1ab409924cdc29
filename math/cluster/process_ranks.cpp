#include "math/cluster/process_ranks.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "math/error.h"

namespace math {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Time is counted in ticks that this process has seen, so suspending the whole job does no harm.
constexpr auto kTick = 20ms;
constexpr int kBeatsInTimeLimit = 10;
constexpr auto kPauseWhileAdvancing = 100us;
constexpr auto kTimeForLowerRanksToFail = 500ms;
constexpr auto kTimeForAnotherToShow = 5s;
constexpr auto kTimeToSpreadTheEnd = 100ms;

// What a rank says of itself, again and again. Each state is later than those above it.
enum Notice : int32_t { kAlive, kFailed, kLeaving, kEnded /* plus the exit status */ };

int noticeChannel(int sender) { return -1 - sender; }

// A short wait is over soonest by spinning, and a long one leaves the core to a rank that has work.
void pauseAfter(Clock::duration waited) {
  if (waited > 2ms) {
    std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, 500us));
  } else if (waited > 10us) {
    std::this_thread::yield();
  }
}

}  // namespace

class ProcessRanks::Watch {
 public:
  Watch(const Launch& launch, Settings settings)
      : launch_(launch),
        settings_(std::move(settings)),
        ticksInLimit_(settings_.timeLimit / kTick),
        peers_(launch.size),
        timer_([this](const std::stop_token& stop) { countTicks(stop); }) {
    mpi_ = launch.startMpi();
    for (int r = 0; r < launch.size; ++r) {
      peers_[r].heardAt = ticks_.load();
      if (r != launch.rank) expectNotice(r);
    }
    hasStarted_ = true;
    listener_ = std::jthread([this](const std::stop_token& stop) { listen(stop); });
  }

  // MPI for the caller's thread, which takes turns at it with the listener.
  class Shared final : public Transport {
   public:
    explicit Shared(Watch& watch) : watch_(watch) {}

    int rank() const override { return watch_.launch_.rank; }
    int size() const override { return watch_.launch_.size; }
    void send(int channel, int to, std::span<const std::byte> bytes) override {
      const std::lock_guard lock(watch_.mutex_);
      watch_.mpi_->send(channel, to, bytes);
    }
    void receive(int channel, int from, std::span<std::byte> room) override {
      const std::lock_guard lock(watch_.mutex_);
      watch_.mpi_->receive(channel, from, room);
    }
    bool isDone(int channel) override {
      const std::lock_guard lock(watch_.mutex_);
      return watch_.mpi_->isDone(channel);
    }
    void wait(int channel) override {
      watch_.advances_ = false;
      for (const auto start = Clock::now(); !isDone(channel);) pauseAfter(Clock::now() - start);
    }
    // Within a machine the receiver does the copying, which a second thread would not shorten.
    void advanceMeanwhile() override {
      if (watch_.mpi_->isOnOneMachine()) return;
      watch_.advances_ = true;
      watch_.wakesListener_.notify_one();
    }

   private:
    Watch& watch_;
  };

  // The timer goes on, so this too ends within the limit.
  void leave() {
    say(kLeaving);
    listener_.join();
    mpi_->finish();
  }

  [[noreturn]] void fail(int status, const std::function<void()>& show) {
    failing_.lock();  // for good: a second thread that fails has nothing to add
    say(kFailed);
    if (launch_.rank > 0) std::this_thread::sleep_for(kTimeForLowerRanksToFail);
    if (lowerRankHasFailed_) std::this_thread::sleep_for(kTimeForAnotherToShow);
    if (!hasEnded_) show();
    say(kEnded + status);
    end(status);
  }

 private:
  struct Peer {
    int32_t notice = kAlive;
    bool hasLeft = false;
    std::atomic<int64_t> heardAt = 0;
  };

  // The launcher signals all ranks once one has gone, so the news must reach them first.
  [[noreturn]] void end(int status) {
    hasEnded_ = true;
    std::signal(SIGTERM, SIG_IGN);
    std::this_thread::sleep_for(kTimeToSpreadTheEnd);
    _exit(status);
  }

  void say(int32_t notice) {
    notice_ = notice;
    wakesListener_.notify_one();
  }

  void expectNotice(int sender) {
    mpi_->receive(noticeChannel(sender), sender,
                  std::as_writable_bytes(std::span(&peers_[sender].notice, 1)));
  }

  void listen(const std::stop_token& stop) try {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      const bool allIsSent = speak();
      if (hearOthers() && allIsSent && said_ == kLeaving) return;
      wakesListener_.wait_for(lock, advances_ || said_ != kAlive ? kPauseWhileAdvancing : kTick);
    }
  } catch (const Error& error) {
    lose(error.what());
  }

  // Returns whether all that was said has gone out.
  bool speak() {
    const int32_t notice = notice_;
    const bool isDue = said_ == kAlive && ticks_ - spokeAt_ >= ticksInLimit_ / kBeatsInTimeLimit;
    if (said_ != kLeaving && (notice != said_ || isDue)) {
      // A send to a lost rank never ends, so each notice has memory of its own.
      int32_t& sent = sentNotices_[std::min<int32_t>(notice, kEnded)];
      if (sent != notice) sent = notice;
      for (int r = 0; r < launch_.size; ++r) {
        if (r == launch_.rank) continue;
        mpi_->send(noticeChannel(launch_.rank), r, std::as_bytes(std::span(&sent, 1)));
      }
      said_ = notice;
      spokeAt_ = ticks_;
    }
    return mpi_->isDone(noticeChannel(launch_.rank));
  }

  // Returns whether they have all left.
  bool hearOthers() {
    bool allHaveLeft = true;
    for (int r = 0; r < launch_.size; ++r) {
      if (r == launch_.rank) continue;
      Peer& peer = peers_[r];
      while (!peer.hasLeft && mpi_->isDone(noticeChannel(r))) {
        if (peer.notice >= kEnded) end(peer.notice - kEnded);
        if (peer.notice == kFailed && r < launch_.rank) lowerRankHasFailed_ = true;
        peer.heardAt = ticks_.load();
        peer.hasLeft = peer.notice == kLeaving;
        if (!peer.hasLeft) expectNotice(r);
      }
      allHaveLeft &= peer.hasLeft;
    }
    return allHaveLeft;
  }

  // It never calls MPI, which may hang.
  void countTicks(const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kTick)) {
      const int64_t now = ++ticks_;
      for (int r = 0; r < launch_.size; ++r) {
        if (r == launch_.rank || now - peers_[r].heardAt <= ticksInLimit_) continue;
        const int64_t seconds = settings_.timeLimit.count();
        lose(hasStarted_ ? fmt::format("rank {} has heard nothing from rank {} for {} s: it has "
                                       "died or stopped, or the link is cut",
                                       launch_.rank, r, seconds)
                         : fmt::format("rank {} waited {} s for all {} ranks to start: one is "
                                       "absent or cannot be reached",
                                       launch_.rank, seconds, launch_.size));
      }
    }
  }

  [[noreturn]] void lose(const std::string& message) {
    fail(settings_.statusAfterLoss, [&] { settings_.showLoss(message); });
  }

  const Launch launch_;
  const Settings settings_;
  const int64_t ticksInLimit_;
  std::vector<Peer> peers_;
  std::atomic<int64_t> ticks_ = 0;
  std::atomic<bool> hasStarted_ = false;
  std::atomic<bool> hasEnded_ = false;
  std::atomic<bool> advances_ = false;
  std::atomic<bool> lowerRankHasFailed_ = false;
  std::atomic<int32_t> notice_ = kAlive;
  std::mutex failing_;

  std::mutex mutex_;  // for MPI and what follows
  std::condition_variable wakesListener_;
  std::unique_ptr<MpiTransport> mpi_;
  int32_t said_ = kAlive;
  int64_t spokeAt_ = 0;
  int32_t sentNotices_[kEnded + 1] = {};

  std::jthread timer_;
  std::jthread listener_;
};

ProcessRanks::ProcessRanks(const Launch& launch, Settings settings)
    : watch_(std::make_unique<Watch>(launch, std::move(settings))),
      communicator_(std::make_unique<Communicator>(std::make_unique<Watch::Shared>(*watch_))) {}

ProcessRanks::~ProcessRanks() = default;

Communicator& ProcessRanks::communicator() { return *communicator_; }

void ProcessRanks::finish() {
  communicator_->barrier();
  watch_->leave();
}

void ProcessRanks::fail(int status, const std::function<void()>& show) {
  watch_->fail(status, show);
}

}  // namespace math
