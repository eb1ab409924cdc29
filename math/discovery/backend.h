#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "math/discovery/problem.h"
#include "math/discovery/select_device.h"
#include "math/plugin.h"

namespace math {

struct Fact {
  std::string label;
  std::string value;
};

// What one GPU back end finds on this machine. Making it loads no more than the driver.
class Backend {
 public:
  virtual ~Backend() = default;

  // Set if the machine has nothing for this back end, which is no fault unless it was asked for.
  virtual std::optional<Problem> absence() const = 0;
  // In the order of --gpu_id. Both throw UnusableGpu.
  virtual std::vector<std::string> deviceNames() const = 0;
  virtual std::unique_ptr<Device> open(int gpuId, Precision precision) = 0;

  // Versions and files, for `paddle check`. It loads every library.
  virtual std::vector<Fact> inventory() = 0;
};

std::unique_ptr<Backend> findCuda(const GpuRequest& request);
// It counts devices that are CPUs, after the GPUs, only if the request names "opencl".
std::unique_ptr<Backend> findOpenCl(const GpuRequest& request);

struct BackendKind {
  const char* flagValue;
  const char* title;
  std::unique_ptr<Backend> (*find)(const GpuRequest&);
};
// In order of preference.
inline constexpr std::array kBackendKinds = {BackendKind{"cuda", "CUDA", findCuda},
                                             BackendKind{"opencl", "OpenCL", findOpenCl}};

// Throws an Error for settings that are wrong on any machine.
void validate(const GpuRequest& request);

// Loads a plug-in from the installation, or throws UnusableGpu with the remedy.
const Plugin& loadPlugin(const std::string& fileName, const std::string& remedy);

}  // namespace math
