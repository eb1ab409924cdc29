#include <hwy/targets.h>

#include <set>

#include "math/cpu/cpu_device.h"
#include "math/forwarding_device.h"
#include "math/kernels/families.h"
#include "math/kernels/kernels.h"
#include "math/operation.h"
#include "math/primitive_checks.h"
#include "tests/math/test_devices.h"

namespace math {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name
void PrintTo(const PrimitiveCheck& check, std::ostream* out) { *out << check.name; }

namespace {

class Primitive : public tests::DeviceTest,
                  public testing::WithParamInterface<std::tuple<std::string, PrimitiveCheck>> {
  void SetUp() override { useDevice(std::get<0>(GetParam())); }
};

TEST_P(Primitive, MatchesFloat64) { EXPECT_NO_THROW(std::get<1>(GetParam()).run(*device_)); }

INSTANTIATE_TEST_SUITE_P(
    On, Primitive, testing::Combine(tests::allDevices(), testing::ValuesIn(primitiveChecks())),
    [](const auto& info) { return std::get<0>(info.param) + "_" + std::get<1>(info.param).name; });

TEST(Primitives, MatchFloat64WithEveryNarrowerInstructionSet) {
  const auto device = openCpuDevice(tests::poolFor("cpu"));
  std::set<std::string> levels;
  const int64_t supported = hwy::SupportedTargets();
  for (int64_t left = supported; left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    hwy::GetChosenTarget().Update(left);
    if (!levels.insert(cpuVectorLevel()).second) continue;
    for (const auto& check : primitiveChecks()) {
      EXPECT_NO_THROW(check.run(*device)) << cpuVectorLevel() << ' ' << check.name;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  hwy::GetChosenTarget().Update(supported);
  EXPECT_GE(levels.size(), 2U);
}

class KernelSpy final : public ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  std::unique_ptr<Program> compile(std::vector<Wave> waves, Feed feed) override {
    for (const Wave& wave : waves) {
      for (const Chain& chain : wave.chains) {
        if (!std::holds_alternative<KernelCall>(chain[0].work) &&
            !std::holds_alternative<SparseProduct>(chain[0].work)) {
          continue;
        }
        for (const Operation& operation : chain) seen.insert(operation.asKernelCall().kernel);
      }
    }
    return device_.compile(std::move(waves), feed);
  }

  std::set<KernelId> seen;
};

TEST(Primitives, EveryKernelHasACheck) {
  const auto cpu = openCpuDevice(tests::poolFor("cpu"));
  KernelSpy spy(*cpu);
  for (const auto& check : primitiveChecks()) check.run(spy);
#define PADDLE_KERNEL_NUMBER(name, shape) kernelIdOf(#name),
  for (const KernelId kernel : {PADDLE_KERNELS(PADDLE_KERNEL_NUMBER)}) {
    EXPECT_TRUE(spy.seen.contains(kernel)) << kernelName(kernel);
  }
}

}  // namespace
}  // namespace math
