#include <gtest/gtest.h>

#include <algorithm>

#include "benchmarks/layers/timing.h"
#include "gserver/layers/layer_types.h"
#include "math/cpu/cpu_device.h"

namespace benchmarks {
namespace {

TEST(LayerBenchmark, EveryLayerTypeHasACase) {
  const std::vector<Case> cases = casesAt(scales().front());
  for (const gserver::LayerType& type : gserver::layerTypes()) {
    if (type.name == "data") continue;  // it does no work on the device
    EXPECT_GT(std::ranges::count(cases, type.name, &Case::type), 0) << type.name;
  }
}

TEST(LayerBenchmark, EveryCaseIsAValidModel) {
  math::ThreadPool pool(1);
  const auto device = math::openCpuDevice(pool);
  const Scale small = scales().front();
  for (const Case& test : casesAt(small)) {
    EXPECT_NO_THROW(tryCase(test, small, *device, pool)) << test.type << ' ' << test.variant;
  }
}

}  // namespace
}  // namespace benchmarks
