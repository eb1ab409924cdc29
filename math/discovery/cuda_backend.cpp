#include "math/discovery/backend.h"
#include "math/discovery/cuda_driver.h"
#include "math/discovery/cuda_libraries.h"
#include "math/discovery/diagnosis.h"
#include "math/discovery/shared_library.h"

namespace math {
namespace {

std::string describe(const LibraryFacts& library) {
  if (!library.file.empty()) return fmt::format("{}, {}", library.version.text(), library.file);
  return library.loadError.empty() ? library.soname + " not found" : library.loadError;
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(GpuRequest request) : request_(std::move(request)), build_(readCudaBuild()) {
    if (build_) driver_.emplace();
  }

  std::optional<Problem> absence() const override {
    if (!build_) {
      return Problem{"this build has no CUDA plug-in",
                     "For an NVIDIA card, install CUDA 12 or 13 and build again"};
    }
    const auto& driver = driver_->facts();
    // Any other status comes from a driver that has a card and is broken.
    const bool sound = driver.status == DriverStatus::kSuccess ||
                       driver.status == DriverStatus::kNoDevice ||
                       driver.status == DriverStatus::kInvalidDevice ||
                       driver.status == DriverStatus::kStubLibrary;
    return sound ? diagnoseDriver(driver) : std::nullopt;
  }

  std::vector<std::string> deviceNames() const override {
    throwIfAny(absence());
    throwIfAny(diagnoseDriver(driver_->facts()));
    std::vector<std::string> names;
    for (const auto& card : driver_->facts().cards) names.push_back(card.name);
    return names;
  }

  std::unique_ptr<Device> open(int gpuId, Precision precision) override {
    const auto names = deviceNames();
    const auto& driver = driver_->facts();
    throwIfAny(diagnoseGpuId(gpuId, names, driver.visibleDevices));
    const auto& card = driver.cards[gpuId];
    throwIfAny(diagnoseDriverRelease(*build_, driver.release));
    throwIfAny(diagnoseLibraries(*build_, libraries()));
    throwIfAny(diagnoseCard(*build_, driver.release, libraries().runtime.version, card, precision));
    offerCudnn(*build_, request_.cudaDir, request_.cudnnDir);
    if (request_.turn) offerNccl(*build_, request_.cudaDir);
    const auto& plugin =
        loadPlugin("libpaddle_cuda.so",
                   fmt::format("Point --cuda_dir at CUDA {} or a later {}.x, or build again",
                               build_->release.text(), build_->release.major));
    try {
      throwIfAny(diagnoseContext(card, driver_->retainContext(gpuId)));
      return plugin.open(gpuId, precision);
    } catch (...) {
      // A run that goes on with the CPU must not hold the card's memory.
      driver_->releaseContext(gpuId);
      throw;
    }
  }

  std::vector<Fact> inventory() override {
    if (!build_) return {};
    const auto& driver = driver_->facts();
    std::vector<Fact> facts = {
        {"built with",
         fmt::format("CUDA {}: {}", build_->release.text(), describeArchitectures(*build_))},
        {"driver", driver.file.empty()
                       ? "libcuda.so.1 not found"
                       : fmt::format("for CUDA up to {}, {}", driver.release.text(), driver.file)},
        {"runtime", describe(libraries().runtime)},
        {"cuBLAS", describe(libraries().blas)},
        {"cuBLASLt", describe(libraries().blasLt)},
        {"cuSPARSE", describe(libraries().sparse)},
        {"NVRTC", describe(libraries().compiler) + " (optional; it makes steps faster)"},
        {"cuDNN", describeCudnn()}};
    int index = 0;
    for (const auto& card : driver.cards) {
      facts.push_back({fmt::format("GPU {}", index++),
                       fmt::format("{}, compute capability {}, {} MiB", card.name,
                                   card.capability.text(), card.totalBytes >> 20)});
    }
    return facts;
  }

 private:
  std::string describeCudnn() const {
    const LibraryFacts cudnn = loadCudnn(*build_, request_.cudaDir, request_.cudnnDir);
    if (cudnn.file.empty()) return describe(cudnn) + " (optional; it makes convolutions faster)";
    if (!offerCudnn(*build_, request_.cudaDir, request_.cudnnDir)) {
      return describe(cudnn) + " (unused: some of its libraries are missing)";
    }
    auto* packedRelease = SharedLibrary(cudnn.file).find<size_t()>("cudnnGetCudartVersion");
    const Version release =
        Version::ofRelease(packedRelease != nullptr ? static_cast<int>(packedRelease()) : 0);
    if (release.major == build_->release.major) return describe(cudnn);
    return fmt::format("{} (unused: it is for CUDA {})", describe(cudnn), release.major);
  }

  const CudaLibraries& libraries() {
    if (!libraries_) libraries_ = loadCudaLibraries(*build_, request_.cudaDir);
    return *libraries_;
  }

  GpuRequest request_;
  std::optional<CudaBuild> build_;
  std::optional<CudaDriver> driver_;  // present whenever `build_` is
  std::optional<CudaLibraries> libraries_;
};

}  // namespace

std::unique_ptr<Backend> findCuda(const GpuRequest& request) {
  return std::make_unique<CudaBackend>(request);
}

}  // namespace math
