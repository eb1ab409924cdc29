#include "trainer/processors.h"

#include <glog/logging.h>

#include <algorithm>

#include "math/cpu/cpu_device.h"

namespace trainer {
namespace {

// Beside a GPU, threads only assemble batches.
constexpr int kMostThreadsBesideGpu = 16;

}  // namespace

Processors::Processors(const DeviceOptions& options) {
  if (options.gpu) {
    math::GpuChoice gpu = math::openGpu(*options.gpu);
    device = std::move(gpu.device);
    LOG_IF(INFO, !device) << "No GPU is used: " << gpu.whyNone;
  }
  const int cores = device && options.gpu->turn ? options.threads : math::allowedCores();
  pool = std::make_unique<math::ThreadPool>(device ? std::min(cores, kMostThreadsBesideGpu)
                                                   : options.threads);
  if (!device) device = math::openCpuDevice(*pool);
  LOG(INFO) << "Running on " << device->traits().description;
}

}  // namespace trainer
