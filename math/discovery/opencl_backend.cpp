#include <filesystem>

#include "math/discovery/backend.h"
#include "math/discovery/diagnosis.h"
#include "math/discovery/library_search.h"
#include "math/installation.h"

namespace math {
namespace {

constexpr const char* kPluginFile = "libpaddle_opencl.so";
constexpr const char* kInstallDriver = "For an AMD or Intel card, install its OpenCL driver";

// Every GPU driver works through one of these. Without them, listing the platforms would only
// load CPU implementations, each with a whole compiler.
bool hasGpuDeviceFile() {
  return !matchingPaths("/dev", {"dri/renderD*", "kfd", "nvidiactl", "dxg", "mali*", "kgsl*",
                                 "galcore", "nvhost-gpu"})
              .empty();
}

class OpenClBackend final : public Backend {
 public:
  explicit OpenClBackend(const GpuRequest& request) {
    try {
      listDevices(request.backend == "opencl");
    } catch (const UnusableGpu& unusable) {
      absence_ = unusable.problem();
    } catch (const MachineError& error) {
      absence_ = Problem{fmt::format("OpenCL lists no device ({})", error.what()), kInstallDriver};
    }
  }

  std::optional<Problem> absence() const override { return absence_; }

  std::vector<std::string> deviceNames() const override {
    throwIfAny(absence_);
    std::vector<std::string> names;
    for (const int index : order_) names.push_back(devices_[index].name);
    return names;
  }

  std::unique_ptr<Device> open(int gpuId, Precision precision) override {
    throwIfAny(diagnoseGpuId(gpuId, deviceNames(), std::nullopt));
    return plugin_->open(order_[gpuId], precision);
  }

  std::vector<Fact> inventory() override {
    std::vector<Fact> facts;
    for (const int index : order_) {
      const auto& device = devices_[index];
      facts.push_back({fmt::format("device {}", facts.size()),
                       fmt::format("{} ({}), {}", device.name, device.isGpu ? "a GPU" : "not a GPU",
                                   device.version)});
    }
    return facts;
  }

 private:
  void listDevices(bool countCpus) {
    const Problem noGpu = {"OpenCL finds no GPU", kInstallDriver};
    if (!std::filesystem::exists(resourceDirectory() / kPluginFile)) {
      throw UnusableGpu({"this build has no OpenCL plug-in",
                         "For an AMD or Intel card, install OpenCL and CLBlast and build again"});
    }
    if (!countCpus && !hasGpuDeviceFile()) throw UnusableGpu(noGpu);
    plugin_ = &loadPlugin(kPluginFile, "Install the OpenCL loader and CLBlast");
    devices_ = plugin_->list();
    for (const bool wantGpu : {true, false}) {
      for (int index = 0; index < std::ssize(devices_); ++index) {
        if (devices_[index].isGpu == wantGpu && (wantGpu || countCpus)) order_.push_back(index);
      }
    }
    if (order_.empty()) throw UnusableGpu(noGpu);
  }

  const Plugin* plugin_ = nullptr;
  std::vector<PluginDevice> devices_;
  std::vector<int> order_;  // the plug-in's index for each --gpu_id
  std::optional<Problem> absence_;
};

}  // namespace

std::unique_ptr<Backend> findOpenCl(const GpuRequest& request) {
  return std::make_unique<OpenClBackend>(request);
}

}  // namespace math
