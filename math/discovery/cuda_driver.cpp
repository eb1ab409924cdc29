#include "math/discovery/cuda_driver.h"

#include <array>
#include <cstdlib>

namespace math {
namespace {

// CUdevice_attribute
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

SharedLibrary loadDriver() {
  SharedLibrary library("libcuda.so.1");
  // Containers, WSL and NixOS keep it where the loader may not look.
  for (const char* folder : {"/usr/local/nvidia/lib64", "/usr/local/nvidia/lib", "/usr/lib/wsl/lib",
                             "/run/opengl-driver/lib"}) {
    if (!library) library = SharedLibrary(std::string(folder) + "/libcuda.so.1");
  }
  return library;
}

}  // namespace

CudaDriver::CudaDriver() : library_(loadDriver()) {
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) facts_.visibleDevices = visible;
  if (!library_) return;
  facts_.file = library_.file();
  int release = 0;
  int status = library_.call("cuDriverGetVersion", &release);
  facts_.release = Version::ofRelease(release);
  if (status == 0) status = library_.call("cuInit", 0U);
  facts_.status = status == 0 ? listCards() : DriverStatus{status};
}

DriverStatus CudaDriver::listCards() {
  int count = 0;
  int status = library_.call("cuDeviceGetCount", &count);
  const auto ask = [&](const char* function, auto... args) {
    if (status == 0) status = library_.call(function, args...);
  };
  for (int index = 0; index < count && status == 0; ++index) {
    const int handle = handleOf(index);
    std::array<char, 256> name{};
    Version capability;
    size_t bytes = 0;
    ask("cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, handle);
    ask("cuDeviceGetAttribute", &capability.major, kCapabilityMajor, handle);
    ask("cuDeviceGetAttribute", &capability.minor, kCapabilityMinor, handle);
    ask("cuDeviceTotalMem_v2", &bytes, handle);
    facts_.cards.push_back({name.data(), capability, static_cast<int64_t>(bytes)});
  }
  return DriverStatus{status};
}

int CudaDriver::handleOf(int card) const {
  int handle = -1;  // which the next call refuses
  library_.call("cuDeviceGet", &handle, card);
  return handle;
}

ContextFacts CudaDriver::retainContext(int card) const {
  void* context = nullptr;
  int status = library_.call("cuDevicePrimaryCtxRetain", &context, handleOf(card));
  if (status == 0) status = library_.call("cuCtxPushCurrent_v2", context);
  size_t free = 0;
  size_t total = 0;
  if (status == 0) {
    status = library_.call("cuMemGetInfo_v2", &free, &total);
    const int popped = library_.call("cuCtxPopCurrent_v2", &context);
    if (status == 0) status = popped;
  }
  return {DriverStatus{status}, static_cast<int64_t>(free)};
}

void CudaDriver::releaseContext(int card) const {
  // The caller is already reporting a failure, and this one would add nothing.
  library_.call("cuDevicePrimaryCtxRelease_v2", handleOf(card));
}

}  // namespace math
