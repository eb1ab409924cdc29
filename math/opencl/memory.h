#pragma once

#include <memory>
#include <vector>

#include "math/device.h"
#include "math/opencl/context.h"

namespace math::opencl {

// Null for an absent operand.
inline cl_mem memoryOf(const Buffer* buffer) {
  return buffer != nullptr ? static_cast<cl_mem>(buffer->handle()) : nullptr;
}

// Zero-filled.
class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(const Context& context, size_t bytes);
  void* handle() const override { return memory_.get(); }

 private:
  Owned<cl_mem, clReleaseMemObject> memory_;
};

class OpenClStaging final : public Staging {
 public:
  OpenClStaging(const Context& context, size_t bytes)
      : context_(context), host_(bytes), twin_(context, bytes) {}
  ~OpenClStaging() override;
  OpenClStaging(const OpenClStaging&) = delete;
  OpenClStaging& operator=(const OpenClStaging&) = delete;

  std::byte* acquire() override;
  void send(size_t bytes) override;
  cl_mem twin() const { return memoryOf(&twin_); }

 private:
  cl_int waitUntilSent();

  const Context& context_;
  std::vector<std::byte> host_;
  DeviceBuffer twin_;
  Owned<cl_event, clReleaseEvent> sent_;
};

}  // namespace math::opencl
