#include "math/discovery/backend.h"

#include <filesystem>

#include "math/discovery/cuda_libraries.h"
#include "math/discovery/shared_library.h"
#include "math/installation.h"

namespace math {

void validate(const GpuRequest& request) {
  if (!request.backend.empty() && request.backend != "cuda" && request.backend != "opencl") {
    throw Error("--gpu_backend={} is unknown. Use cuda or opencl.", request.backend);
  }
  if (request.gpuId < 0) throw Error("--gpu_id={} is negative. GPUs count from 0.", request.gpuId);
  std::error_code unreadable;
  if (!request.cudaDir.empty() && !std::filesystem::is_directory(request.cudaDir, unreadable)) {
    throw Error("--cuda_dir={} is not a folder.", request.cudaDir);
  }
  if (!request.cudnnDir.empty() && findCudnn(request.cudnnDir).empty()) {
    throw Error("--cudnn_dir={} holds no cuDNN 8 or 9. It is optional, so the flag may be dropped.",
                request.cudnnDir);
  }
}

const Plugin& loadPlugin(const std::string& fileName, const std::string& remedy) {
  const SharedLibrary library(resourceDirectory() / fileName);
  if (!library) {
    throw UnusableGpu({fmt::format("{} cannot be loaded: {}", fileName, library.error()), remedy});
  }
  auto* entry = library.find<const Plugin*()>(kPluginEntry);
  const Plugin* plugin = entry != nullptr ? entry() : nullptr;
  if (plugin == nullptr || plugin->release != kReleaseNumber) {
    throw UnusableGpu({fmt::format("{} belongs to another version of this program", library.file()),
                       "Build or unpack the whole installation again"});
  }
  return *plugin;
}

}  // namespace math
