#pragma once

#include <gtest/gtest.h>

#include <string>

#include "math/device.h"
#include "math/thread_pool.h"

namespace tests {

// "cpu3" divides the work three ways, whatever the machine's cores.
inline auto allDevices() { return testing::Values("cpu", "cpu3", "opencl", "cuda"); }

math::ThreadPool& poolFor(const std::string& name);
// Opened once for the process. Null, with the reason in `whyNot`, if this machine has none.
math::Device* findDevice(const std::string& name, std::string& whyNot);

// Skips the test if its device is absent.
class DeviceTest : public testing::Test {
 protected:
  void useDevice(const std::string& name) {
    std::string whyNot;
    device_ = findDevice(name, whyNot);
    pool_ = &poolFor(name);
    if (device_ == nullptr) GTEST_SKIP() << whyNot;
  }

  math::Device* device_ = nullptr;
  math::ThreadPool* pool_ = nullptr;
};

}  // namespace tests
