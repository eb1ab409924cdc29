#pragma once

#include "math/device.h"
#include "math/release.h"

// What a GPU plug-in (libpaddle_cuda.so, libpaddle_opencl.so) exports.
namespace math {

struct PluginDevice {
  std::string name;
  std::string version;  // of the driver or platform, as it describes itself
  bool isGpu = true;    // OpenCL also lists CPUs
};

struct Plugin {
  // Device, Operation and the kernel table may change shape with any release.
  int release = kReleaseNumber;
  // Both throw MachineError. `index` counts within `list()`.
  std::vector<PluginDevice> (*list)() = nullptr;
  std::unique_ptr<Device> (*open)(int index, Precision precision) = nullptr;
};

// The name of the exported `extern "C" const math::Plugin* paddlePlugin()`.
inline constexpr const char* kPluginEntry = "paddlePlugin";

}  // namespace math
