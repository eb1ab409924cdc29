#include "math/cpu/cpu_program.h"

#include <algorithm>
#include <cmath>

#include "math/cpu/convolution_task.h"
#include "math/cpu/cpu_task.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace math {
namespace {

// Less work than this does not pay for a barrier and for moving data between cores.
constexpr double kLeastSharedNanoseconds = 3000;
// Within a shared wave even small tasks are divided, since that leaves rows on their own cores.
constexpr double kLeastPartNanoseconds = 300;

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

std::unique_ptr<CpuTask> makeTask(const Chain& chain) {
  if (const auto* convolution = std::get_if<Convolution>(&chain.front().work)) {
    return makeConvolutionTask(*convolution);
  }
  const auto* dense = std::get_if<DenseProduct>(&chain.front().work);
  return dense != nullptr ? makeProductTask(*dense) : makeKernelTask(chain);
}

class CpuProgram final : public Program {
 public:
  CpuProgram(const std::vector<Wave>& waves, Feed feed, ThreadPool& pool)
      : feed_(feed), pool_(pool) {
    for (const Wave& wave : waves) {
      Tasks tasks;
      for (const Chain& chain : wave.chains) tasks.push_back(makeTask(chain));
      while (!tasks.empty()) tasks = addWave(std::move(tasks));
    }
  }

  void run(Staging* staging, int first, int count) override {
    for (int i = first; i < first + count; ++i) {
      runWaves({feed_.buffer, staging != nullptr ? staging->acquire() + i * feed_.bytes : nullptr});
    }
  }

 private:
  struct Part {
    CpuTask* task;
    int index;
    int count;
  };
  using Tasks = std::vector<std::unique_ptr<CpuTask>>;
  using Shares = std::vector<std::vector<Part>>;

  void runWaves(const Addresses& addresses) const {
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

  // Returns the tasks that must follow these.
  Tasks addWave(Tasks tasks) {
    double total = 0;
    for (const auto& task : tasks) total += task->nanoseconds();
    const int shareCount = total < kLeastSharedNanoseconds ? 1 : pool_.shares();
    Shares& shares = waves_.emplace_back(shareCount);
    std::vector<double> load(shareCount);
    Tasks following;
    for (auto& task : tasks) {
      const double time = task->nanoseconds();
      const int count =
          static_cast<int>(std::clamp<double>(time / kLeastPartNanoseconds, 1, shareCount));
      for (int index = 0; index < count; ++index) {
        const auto share =
            count == shareCount ? index : std::ranges::min_element(load) - load.begin();
        shares[share].push_back({task.get(), index, count});
        load[share] += time / count;
      }
      if (auto next = task->divideInto(count)) following.push_back(std::move(next));
      tasks_.push_back(std::move(task));
    }
    return following;
  }

  Feed feed_;
  ThreadPool& pool_;
  Tasks tasks_;
  std::vector<Shares> waves_;
};

}  // namespace

std::unique_ptr<Program> compileForCpu(const std::vector<Wave>& waves, Feed feed,
                                       ThreadPool& pool) {
  return std::make_unique<CpuProgram>(waves, feed, pool);
}

}  // namespace math
