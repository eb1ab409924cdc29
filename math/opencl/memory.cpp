#include "math/opencl/memory.h"

#include <algorithm>

#include "math/error.h"

namespace math::opencl {

DeviceBuffer::DeviceBuffer(const Context& context, size_t bytes) {
  const auto largest = deviceValue<cl_ulong>(context.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  if (bytes > largest) {
    throw MachineError("one matrix needs {} bytes, but {} allows {} at most", bytes,
                       deviceText(context.device, CL_DEVICE_NAME), largest);
  }
  const std::string doing = fmt::format("allocating {} bytes on the device", bytes);
  const size_t size = std::max<size_t>(bytes, kElementBytes);  // it refuses 0
  memory_.reset(
      create(doing, clCreateBuffer, context.context.get(), CL_MEM_READ_WRITE, size, nullptr));
  const cl_int zero = 0;
  check(clEnqueueFillBuffer(context.queue.get(), memory_.get(), &zero, sizeof zero, 0, size, 0,
                            nullptr, nullptr),
        doing);
}

OpenClStaging::~OpenClStaging() { waitUntilSent(); }

cl_int OpenClStaging::waitUntilSent() {
  cl_event event = sent_.get();
  return event != nullptr ? clWaitForEvents(1, &event) : CL_SUCCESS;
}

std::byte* OpenClStaging::acquire() {
  check(waitUntilSent(), "uploading batches");
  return host_.data();
}

void OpenClStaging::send(size_t bytes) {
  check(clEnqueueWriteBuffer(context_.queue.get(), twin(), CL_FALSE, 0, bytes, host_.data(), 0,
                             nullptr, Into(sent_)),
        "uploading batches");
}

}  // namespace math::opencl
