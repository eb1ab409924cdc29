// Linked to libcudart.so.12 with no path, like the real plug-in. It opens no device, but tells
// which one it was asked for and which runtime it was given.
#include "math/error.h"
#include "math/plugin.h"

extern "C" int cudaRuntimeGetVersion(int* version);

extern "C" const math::Plugin* paddlePlugin() {
  static const math::Plugin plugin = {
      .open = [](int index, math::Precision) -> std::unique_ptr<math::Device> {
        int version = 0;
        cudaRuntimeGetVersion(&version);
        throw math::MachineError("reached card {} with runtime {}", index, version);
      }};
  return &plugin;
}
