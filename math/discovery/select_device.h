#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "math/device.h"

namespace math {

struct GpuRequest {
  bool required = false;  // if not, a machine without a usable GPU is no error
  std::string backend;    // "cuda", "opencl", or empty for either
  int gpuId = 0;
  Precision precision = Precision::kFloat32;
  std::string cudaDir;
  std::string cudnnDir;
  // Set for each of a job's several ranks, which take the GPUs from `gpuId` on in turn.
  std::optional<int> turn;
};

struct GpuChoice {
  std::unique_ptr<Device> device;  // null if there is none and none was required
  std::string whyNone;             // one line for the log
};

// Loads a plug-in and opens the GPU. If one is required and unusable, the MachineError says what
// was found and what to do. An OpenCL device that is a CPU counts only if "opencl" is named.
GpuChoice openGpu(const GpuRequest& request);

}  // namespace math
