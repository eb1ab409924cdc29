#include <CL/cl_ext.h>

#include <array>

#include "math/error.h"
#include "math/opencl/memory.h"
#include "math/opencl/queued_program.h"
#include "math/plugin.h"

namespace math::opencl {
namespace {

// A view in the terms of OpenCL's rectangular copies.
struct Rectangle {
  explicit Rectangle(const View& view) {
    const size_t offset = view.offset * kElementBytes;
    const size_t rowBytes = view.columns * kElementBytes;
    pitch = view.stride * kElementBytes;
    origin = {offset % pitch, offset / pitch, 0};
    region = {rowBytes, static_cast<size_t>(view.rows), 1};
  }

  static constexpr std::array<size_t, 3> kHostOrigin = {0, 0, 0};
  std::array<size_t, 3> origin{};
  std::array<size_t, 3> region{};
  size_t pitch;
};

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(cl_device_id device)
      : context_(device),
        kernels_(context_),
        traits_{fmt::format("{} (OpenCL)", deviceText(device, CL_DEVICE_NAME)), false} {}
  // A driver's threads must be idle before the process unloads it.
  ~OpenClDevice() override { clFinish(context_.queue.get()); }
  OpenClDevice(const OpenClDevice&) = delete;
  OpenClDevice& operator=(const OpenClDevice&) = delete;

  const DeviceTraits& traits() const override { return traits_; }

  // OpenCL cannot tell how much is free.
  size_t availableBytes() const override {
    return deviceValue<cl_ulong>(context_.device, CL_DEVICE_GLOBAL_MEM_SIZE);
  }

  std::unique_ptr<Buffer> allocate(size_t bytes) override {
    return std::make_unique<DeviceBuffer>(context_, bytes);
  }
  std::unique_ptr<Staging> allocateStaging(size_t bytes) override {
    return std::make_unique<OpenClStaging>(context_, bytes);
  }

  void write(const View& to, const void* from) override {
    transfer(to, from, clEnqueueWriteBuffer, clEnqueueWriteBufferRect, "copying to the device");
  }
  void read(const View& from, void* to) override {
    transfer(from, to, clEnqueueReadBuffer, clEnqueueReadBufferRect,
             "waiting for the device's results");
  }

  std::unique_ptr<Program> compile(std::vector<Wave> waves, Feed feed) override {
    return compileQueued(context_, kernels_, waves, feed);
  }

 private:
  template <class Host, class Plain, class Strided>
  void transfer(const View& view, Host* host, Plain plain, Strided strided, const char* doing) {
    const size_t bytes = view.rows * view.columns * kElementBytes;
    if (bytes == 0) return;
    cl_command_queue queue = context_.queue.get();
    if (view.isContiguous()) {
      return check(plain(queue, memoryOf(view.buffer), CL_TRUE, view.offset * kElementBytes, bytes,
                         host, 0, nullptr, nullptr),
                   doing);
    }
    const Rectangle box(view);
    check(strided(queue, memoryOf(view.buffer), CL_TRUE, box.origin.data(),
                  Rectangle::kHostOrigin.data(), box.region.data(), box.pitch, 0, 0, 0, host, 0,
                  nullptr, nullptr),
          doing);
  }

  Context context_;
  KernelCache kernels_;
  DeviceTraits traits_;
};

std::vector<cl_device_id> allDevices() {
  constexpr const char* kDoing = "listing the devices";
  cl_uint count = 0;
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  if (status == CL_PLATFORM_NOT_FOUND_KHR) return {};
  check(status, kDoing);
  std::vector<cl_platform_id> platforms(count);
  if (count > 0) check(clGetPlatformIDs(count, platforms.data(), nullptr), kDoing);
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    // A driver without its card must not hide the others.
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count,
                         devices.data() + devices.size() - count, nullptr),
          kDoing);
  }
  return devices;
}

std::vector<PluginDevice> listDevices() {
  std::vector<PluginDevice> listed;
  for (cl_device_id device : allDevices()) {
    listed.push_back(
        {deviceText(device, CL_DEVICE_NAME),
         fmt::format("{}, driver {}", deviceText(device, CL_DEVICE_VERSION),
                     deviceText(device, CL_DRIVER_VERSION)),
         (deviceValue<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0});
  }
  return listed;
}

std::unique_ptr<Device> openDevice(int index, Precision precision) {
  if (precision != Precision::kFloat32) {
    throw Error("a --precision other than fp32 needs an NVIDIA GPU under CUDA, not OpenCL");
  }
  return std::make_unique<OpenClDevice>(allDevices().at(index));
}

}  // namespace
}  // namespace math::opencl

extern "C" const math::Plugin* paddlePlugin() {
  static const math::Plugin plugin{.list = math::opencl::listDevices,
                                   .open = math::opencl::openDevice};
  return &plugin;
}
