#include <algorithm>

#include "math/cluster/linkable_device.h"
#include "math/discovery/backend.h"
#include "math/matrix.h"
#include "math/recorder.h"
#include "tests/math/test_devices.h"

namespace math {
namespace {

// All that one card can show: the library loads and links, and keeps its place in the work.
TEST(Nccl, SumsOverOneRank) {
  GpuRequest request;
  request.turn = 0;
  const auto backend = findCuda(request);
  if (const auto absence = backend->absence()) GTEST_SKIP() << absence->what;
  const auto device = backend->open(0, Precision::kFloat32);
  auto& linkable = dynamic_cast<LinkableDevice&>(*device);
  if (linkable.identity().empty()) GTEST_SKIP() << "NCCL is not installed";

  const auto sums = linkable.link(linkable.newLinkName(), 0, 1);
  const auto matrix = Matrix::create(*device, 1, 1000);
  Recorder recorder;
  recorder.map(kernels::fill, addTo(matrix->view()), 3);
  const auto addThree = device->compile(recorder.finish(), {});
  addThree->runOnce();
  sums->start(matrix->view());
  sums->finish();
  addThree->runOnce();
  EXPECT_EQ(std::ranges::count(matrix->hostRows(0, 1), 6), 1000);
}

}  // namespace
}  // namespace math
