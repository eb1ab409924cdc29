#pragma once

#include <memory>

#include "math/device.h"
#include "math/thread_pool.h"
#include "trainer/options.h"

namespace trainer {

// The device that the flags ask for, and the host's threads. The log says which it is.
struct Processors {
  explicit Processors(const DeviceOptions& options);

  std::unique_ptr<math::ThreadPool> pool;
  std::unique_ptr<math::Device> device;
};

}  // namespace trainer
