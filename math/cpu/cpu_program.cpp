#include "math/cpu/cpu_program.h"

#include "math/cpu/column_update_task.h"
#include "math/cpu/convolution_task.h"
#include "math/cpu/cpu_waves.h"

namespace math {

std::unique_ptr<CpuTask> makeTask(const Chain& chain) {
  if (const auto* convolution = std::get_if<Convolution>(&chain.front().work)) {
    return makeConvolutionTask(*convolution);
  }
  if (auto update = makeColumnUpdateTask(chain)) return update;
  const auto* dense = std::get_if<DenseProduct>(&chain.front().work);
  return dense != nullptr ? makeProductTask(*dense) : makeKernelTask(chain);
}

namespace {

class CpuProgram final : public Program {
 public:
  CpuProgram(const std::vector<Wave>& waves, Feed feed, ThreadPool& pool)
      : feed_(feed), waves_(waves, pool, makeTask) {}

  void run(Staging* staging, int first, int count) override {
    for (int i = first; i < first + count; ++i) {
      waves_.run(
          {feed_.buffer, staging != nullptr ? staging->acquire() + i * feed_.bytes : nullptr});
    }
  }

 private:
  Feed feed_;
  CpuWaves waves_;
};

}  // namespace

std::unique_ptr<Program> compileForCpu(const std::vector<Wave>& waves, Feed feed,
                                       ThreadPool& pool) {
  return std::make_unique<CpuProgram>(waves, feed, pool);
}

}  // namespace math
