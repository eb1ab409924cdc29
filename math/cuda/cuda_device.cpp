#include "math/cuda/graph_program.h"
#include "math/cuda/launch.h"
#include "math/cuda/nccl.h"
#include "math/cuda/staging.h"
#include "math/error.h"
#include "math/plugin.h"

namespace math::cuda {
namespace {

cudaDeviceProp propertiesOf(int index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "reading the GPU's properties");
  return properties;
}

size_t bytesOf(const View& view) { return view.rows * view.columns * kElementBytes; }

// It may be opened on one thread and then used on another.
class CudaDevice final : public Device, public NcclLinks {
 public:
  CudaDevice(int index, Precision precision)
      : NcclLinks(context_),
        context_(index, precision),
        traits_{fmt::format("{} (CUDA device {}{})", propertiesOf(index).name, index,
                            context_.compiler() != nullptr ? "" : "; it is faster with NVRTC"),
                false} {}

  const DeviceTraits& traits() const override { return traits_; }

  size_t availableBytes() const override {
    context_.makeCurrent();
    size_t available = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "reading the GPU's free memory");
    return available;
  }

  std::unique_ptr<Buffer> allocate(size_t bytes) override {
    context_.makeCurrent();
    auto buffer = std::make_unique<DeviceBuffer>(bytes);
    check(cudaMemsetAsync(buffer->handle(), 0, bytes, context_.stream()), "clearing memory");
    return buffer;
  }

  std::unique_ptr<Staging> allocateStaging(size_t bytes) override {
    context_.makeCurrent();
    return std::make_unique<CudaStaging>(context_, bytes);
  }

  // A strided view is packed on the device: the copy engines are slow at short rows.
  void write(const View& to, const void* from) override {
    constexpr const char* kDoing = "copying to the GPU";
    if (bytesOf(to) == 0) return;
    auto* elements = static_cast<float*>(addressOf(to.buffer, to.offset));
    float* packed = to.isContiguous() ? elements : packingRoom(bytesOf(to));
    check(cudaMemcpyAsync(packed, from, bytesOf(to), cudaMemcpyHostToDevice, context_.stream()),
          kDoing);
    if (packed != elements) {
      check(launchCopy(elements, to.stride, packed, to.columns, to.rows, to.columns,
                       context_.stream()),
            kDoing);
    }
    check(cudaStreamSynchronize(context_.stream()), kDoing);
  }

  void read(const View& from, void* to) override {
    constexpr const char* kDoing = "waiting for the GPU's results";
    if (bytesOf(from) == 0) return;
    auto* elements = static_cast<float*>(addressOf(from.buffer, from.offset));
    float* packed = from.isContiguous() ? elements : packingRoom(bytesOf(from));
    if (packed != elements) {
      check(launchCopy(packed, from.columns, elements, from.stride, from.rows, from.columns,
                       context_.stream()),
            kDoing);
    }
    check(cudaMemcpyAsync(to, packed, bytesOf(from), cudaMemcpyDeviceToHost, context_.stream()),
          kDoing);
    check(cudaStreamSynchronize(context_.stream()), kDoing);
  }

  std::unique_ptr<Program> compile(std::vector<Wave> waves, Feed feed) override {
    context_.makeCurrent();
    return compileGraph(context_, std::move(waves), feed);
  }

 private:
  float* packingRoom(size_t bytes) {
    if (bytes > packingBytes_) {
      packing_ = std::make_unique<DeviceBuffer>(bytes);
      packingBytes_ = bytes;
    }
    return static_cast<float*>(packing_->handle());
  }

  Context context_;
  DeviceTraits traits_;
  std::unique_ptr<DeviceBuffer> packing_;
  size_t packingBytes_ = 0;
};

std::vector<PluginDevice> listDevices() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "counting the GPUs");
  std::vector<PluginDevice> devices;
  for (int index = 0; index < count; ++index) {
    const cudaDeviceProp properties = propertiesOf(index);
    devices.push_back({properties.name, fmt::format("compute capability {}.{}", properties.major,
                                                    properties.minor)});
  }
  return devices;
}

std::unique_ptr<Device> openDevice(int index, Precision precision) {
  return std::make_unique<CudaDevice>(index, precision);
}

}  // namespace
}  // namespace math::cuda

extern "C" const math::Plugin* paddlePlugin() {
  static const math::Plugin plugin{.list = math::cuda::listDevices, .open = math::cuda::openDevice};
  return &plugin;
}
