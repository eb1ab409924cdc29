// The kernels that the CUDA back end writes must compile, which takes NVRTC but no GPU.
#include <gmock/gmock.h>

#include <set>

#include "math/cuda/group_source.h"
#include "math/cuda/runtime_compiler.h"
#include "math/discovery/cuda_libraries.h"
#include "math/kernel_signatures.h"
#include "math/kernels/families.h"
#include "math/kernels/kernels.h"
#include "math/matrix.h"
#include "math/recorder.h"
#include "tests/math/test_devices.h"

namespace math::cuda {
namespace {

class CudaSource : public tests::DeviceTest {
 protected:
  void SetUp() override {
    useDevice("cpu");
    matrix_ = Matrix::create(*device_, 100, 64);
  }

  Chain callOf(KernelId kernel, int64_t rows, int64_t columns) const {
    View view = matrix_->view().rowRange(0, rows).columnRange(0, columns);
    view.live = {view.buffer, 0};
    KernelCall call{kernel, view, {}, {}};
    for (const std::string_view type : parameterTypes(kernel)) {
      if (type == "float" || type == "int") {
        call.numbers.push_back({.integer = static_cast<int>(type == "int" ? rows : 0)});
      } else {
        call.operands.push_back({view, call.operands.empty() ? Access::kAssign : Access::kRead});
      }
    }
    return {{.work = call, .origin = "test"}};
  }

  std::unique_ptr<Matrix> matrix_;
};

TEST_F(CudaSource, CompilesForEveryKernelInBothDialects) {
  const auto build = readCudaBuild();
  ASSERT_TRUE(build);
  loadCudaLibraries(*build, "");
  const auto compiler = RuntimeCompiler::find(90);
  if (!compiler) GTEST_SKIP() << "NVRTC is not installed";
  std::vector<std::shared_future<std::string>> binaries;
  for (const int64_t columns : {5, 64}) {
    std::vector<Chain> chains;
#define PADDLE_KERNEL_CHAIN(name, shape) chains.push_back(callOf(kernelIdOf(#name), 9, columns));
    PADDLE_KERNELS(PADDLE_KERNEL_CHAIN)
    binaries.push_back(compiler->compile(writeGroupSource(divideChains(chains, true)).text));
  }
  for (const auto& binary : binaries) EXPECT_THAT(binary.get(), testing::StartsWith("\177ELF"));
}

TEST_F(CudaSource, DoesNotDependOnTheCapacity) {
  const auto sourceFor = [&](int64_t rows) {
    const std::vector chains = {callOf(kernels::sumRowBlocks.id, rows, 64),
                                callOf(kernels::adamStep.id, rows, 7)};
    return writeGroupSource(divideChains(chains, true)).text;
  };
  EXPECT_EQ(sourceFor(9), sourceFor(100));
}

}  // namespace
}  // namespace math::cuda
