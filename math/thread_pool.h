#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>
#include <vector>

namespace math {

// The cores that this process may use: its affinity mask, capped by its cgroup's quota.
int allowedCores();

// Runs short parallel loops on the calling thread and its helpers, without locks or allocation.
// Thread t starts with share t, which keeps a share's data in one core's cache from loop to loop.
// It then takes any share that is still unclaimed, so a descheduled helper delays nobody.
class ThreadPool {
 public:
  // `shares` fixes how work is divided. No more threads start than there are allowed cores.
  explicit ThreadPool(int shares);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int shares() const { return shares_; }

  // Calls work(share) for each share in [0, shares()) and waits. If any throw, the exception of
  // the lowest share is rethrown.
  template <class Work>
  void run(const Work& work) {
    dispatch([](const void* erased, int share) { (*static_cast<const Work*>(erased))(share); },
             &work);
  }

  // Calls work(i) for each i in [0, count), in consecutive runs.
  template <class Work>
  void forEach(int64_t count, const Work& work) {
    if (count == 1) return work(0);
    run([&](int share) {
      for (int64_t i = count * share / shares_; i < count * (share + 1) / shares_; ++i) work(i);
    });
  }

  // The same for items that are long or uneven: a thread takes another whenever it is free.
  template <class Work>
  void forEachInTurn(int count, const Work& work) {
    if (count <= shares_) return forEach(count, work);
    std::atomic<int> next = shares_;
    run([&](int share) {
      for (int i = share; i < count; i = next++) work(i);
    });
  }

 private:
  using Trampoline = void (*)(const void*, int);
  struct alignas(64) Share {
    std::atomic<uint32_t> claimedIn{0};  // the latest round in which a thread took it
    std::atomic<uint32_t> doneIn{0};
    std::exception_ptr failure;
  };

  void dispatch(Trampoline trampoline, const void* work);
  void takeShares(int thread, uint32_t round);
  void serve(int thread);

  const int shares_;
  std::vector<Share> state_;
  std::vector<std::thread> helpers_;
  alignas(64) std::atomic<uint32_t> round_{0};
  Trampoline trampoline_ = nullptr;
  const void* work_ = nullptr;
  std::atomic<bool> stopping_{false};
};

}  // namespace math
