#pragma once

#include "math/device.h"

namespace math {

// Leaves memory and copies to another device, for a subclass that watches or divides programs.
class ForwardingDevice : public Device {
 public:
  explicit ForwardingDevice(Device& device) : device_(device) {}

  const DeviceTraits& traits() const override { return device_.traits(); }
  size_t availableBytes() const override { return device_.availableBytes(); }
  std::unique_ptr<Buffer> allocate(size_t bytes) override { return device_.allocate(bytes); }
  std::unique_ptr<Staging> allocateStaging(size_t bytes) override {
    return device_.allocateStaging(bytes);
  }
  void write(const View& to, const void* from) override { device_.write(to, from); }
  void read(const View& from, void* to) override { device_.read(from, to); }

 protected:
  Device& device_;
};

}  // namespace math
