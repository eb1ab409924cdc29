#include "math/cpu/cpu_program.h"

#include <algorithm>
#include <cmath>

#include "math/cpu/cpu_task.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace math {
namespace {

// Less work than this does not pay for a barrier and for moving data between cores.
constexpr double kLeastSharedNanoseconds = 1500;

// Arithmetic on denormals is many times slower, and optimiser state decays into them.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(get()) { set(saved_ | kFlushBits); }
  ~FlushDenormals() { set(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlushBits = 0x8040;
  static uint64_t get() { return _mm_getcsr(); }
  static void set(uint64_t bits) { _mm_setcsr(bits); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlushBits = 1 << 24;
  static uint64_t get() {
    uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr uint64_t kFlushBits = 0;
  static uint64_t get() { return 0; }
  static void set(uint64_t) {}
#endif
  uint64_t saved_;
};

std::unique_ptr<CpuTask> makeTask(const Operation& operation) {
  if (const auto* dense = std::get_if<DenseProduct>(&operation.work))
    return makeProductTask(*dense);
  return makeKernelTask(operation.asKernelCall());
}

class CpuProgram final : public Program {
 public:
  CpuProgram(const std::vector<Wave>& waves, Feed feed, ThreadPool& pool)
      : feedBuffer_(feed.buffer), pool_(pool) {
    for (const Wave& wave : waves) divide(wave);
  }

  void run(Staging* staging, size_t offset) override {
    const Addresses addresses{feedBuffer_,
                              staging != nullptr ? staging->acquire() + offset : nullptr};
    const auto runParts = [&](const std::vector<Part>& parts) {
      const FlushDenormals flush;
      for (const Part& part : parts) part.task->run(addresses, part.index, part.count);
    };
    for (const Shares& shares : waves_) {
      if (shares.size() == 1) {
        runParts(shares[0]);
      } else {
        pool_.run([&](int share) { runParts(shares[share]); });
      }
    }
  }

 private:
  struct Part {
    const CpuTask* task;
    int index;
    int count;
  };
  using Shares = std::vector<std::vector<Part>>;

  void divide(const Wave& wave) {
    const size_t first = tasks_.size();
    double total = 0;
    for (const Operation& operation : wave.operations) {
      total += tasks_.emplace_back(makeTask(operation))->nanoseconds();
    }
    const int shareCount = total < 2 * kLeastSharedNanoseconds ? 1 : pool_.shares();
    Shares& shares = waves_.emplace_back(shareCount);
    std::vector<double> load(shareCount);
    for (size_t i = first; i < tasks_.size(); ++i) {
      const double time = tasks_[i]->nanoseconds();
      const int count =
          static_cast<int>(std::clamp<double>(time / kLeastSharedNanoseconds, 1, shareCount));
      for (int index = 0; index < count; ++index) {
        const auto share =
            count == shareCount ? index : std::ranges::min_element(load) - load.begin();
        shares[share].push_back({tasks_[i].get(), index, count});
        load[share] += time / count;
      }
    }
  }

  const Buffer* feedBuffer_;
  ThreadPool& pool_;
  std::vector<std::unique_ptr<CpuTask>> tasks_;
  std::vector<Shares> waves_;
};

}  // namespace

std::unique_ptr<Program> compileForCpu(const std::vector<Wave>& waves, Feed feed,
                                       ThreadPool& pool) {
  return std::make_unique<CpuProgram>(waves, feed, pool);
}

}  // namespace math
