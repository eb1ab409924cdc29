#include "tests/math/test_devices.h"

#include <map>

#include "math/cpu/cpu_device.h"
#include "math/discovery/backend.h"

namespace tests {
namespace {

// Devices are closed before the drivers' own static objects are.
class OpenDevices final : public testing::Environment {
 public:
  void TearDown() override { devices.clear(); }
  std::map<std::string, std::unique_ptr<math::Device>> devices;
};

OpenDevices& openDevices =
    *static_cast<OpenDevices*>(testing::AddGlobalTestEnvironment(new OpenDevices));

}  // namespace

math::ThreadPool& poolFor(const std::string& name) {
  static math::ThreadPool single(1);
  static math::ThreadPool triple(3);
  return name == "cpu" ? single : triple;
}

math::Device* findDevice(const std::string& name, std::string& whyNot) {
  auto& device = openDevices.devices[name];
  if (device) return device.get();
  if (name.starts_with("cpu")) return (device = math::openCpuDevice(poolFor(name))).get();
  math::GpuRequest request;
  request.backend = name;
  const auto backend = name == "cuda" ? math::findCuda(request) : math::findOpenCl(request);
  // A device that is there but fails to open is a failure, not a reason to skip.
  if (const auto absence = backend->absence()) {
    whyNot = absence->what;
    return nullptr;
  }
  return (device = backend->open(0, math::Precision::kFloat32)).get();
}

}  // namespace tests
