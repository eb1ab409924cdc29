#pragma once

#include <CL/cl.h>

#include <string>
#include <string_view>

#include "math/owned_handle.h"

namespace math::opencl {

// Throws a MachineError that says what was being done.
void check(cl_int status, std::string_view doing);

// Calls an OpenCL function whose last parameter receives its status.
template <class Create, class... Arguments>
auto create(std::string_view doing, Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto handle = function(arguments..., &status);
  check(status, doing);
  return handle;
}

template <class Value>
Value deviceValue(cl_device_id device, cl_device_info name) {
  Value value{};
  check(clGetDeviceInfo(device, name, sizeof value, &value, nullptr), "describing a device");
  return value;
}

std::string deviceText(cl_device_id device, cl_device_info name);

// One device with one in-order queue.
struct Context {
  explicit Context(cl_device_id chosen);

  cl_device_id device;
  Owned<cl_context, clReleaseContext> context;
  Owned<cl_command_queue, clReleaseCommandQueue> queue;
};

}  // namespace math::opencl
