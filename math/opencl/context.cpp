#include "math/opencl/context.h"

#include "math/error.h"

namespace math::opencl {

void check(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  const bool isMemory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                        status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
  throw MachineError("{}: OpenCL failed with status {}{}", doing, status,
                     isMemory ? " (out of memory or resources)" : "");
}

std::string deviceText(cl_device_id device, cl_device_info name) {
  size_t size = 0;
  check(clGetDeviceInfo(device, name, 0, nullptr, &size), "describing a device");
  std::string text(size, '\0');
  check(clGetDeviceInfo(device, name, size, text.data(), nullptr), "describing a device");
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

Context::Context(cl_device_id chosen)
    : device(chosen),
      context(create("opening the device", clCreateContext, nullptr, 1, &device, nullptr, nullptr)),
      queue(create("opening the device", clCreateCommandQueue, context.get(), device, 0)) {}

}  // namespace math::opencl
