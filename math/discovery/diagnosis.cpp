#include "math/discovery/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace math {
namespace {

using fmt::format;

constexpr int64_t kMebibyte = 1 << 20;
// The libraries' handles and workspaces take about this much before any model does.
constexpr int64_t kLeastFreeBytes = 256 * kMebibyte;

// The first release whose libraries hold kernels for each generation of cards.
struct Generation {
  int capabilityMajor;
  Version firstRelease;
};
constexpr std::array kGenerations = {Generation{7, {9, 0}},   Generation{8, {11, 0}},
                                     Generation{9, {11, 8}},  Generation{10, {12, 8}},
                                     Generation{11, {13, 0}}, Generation{12, {12, 8}}};
constexpr Version kReleaseAfterTable = {13, 1};

Version firstReleaseFor(Version capability) {
  for (const auto& generation : kGenerations) {
    if (capability.major <= generation.capabilityMajor) return generation.firstRelease;
  }
  return kReleaseAfterTable;
}

Version oldestCardOf(Version release) {
  return release.major >= 13 ? Version{7, 5} : Version{5, 0};
}

// cuSPARSE kept its soname from CUDA 12 to CUDA 13, so only its version tells them apart.
int releaseOfSparse(Version sparse) { return sparse >= Version{12, 6} ? 13 : sparse.major; }

std::string driverFor(Version release) {
  if (release.major == 12) return "version 525 or newer";
  if (release.major == 13) return "version 580 or newer";
  return format("one that supports CUDA {}", release.major);
}

std::string listVersions(const std::vector<Version>& versions) {
  std::string text;
  for (const auto& version : versions) text += (text.empty() ? "" : ", ") + version.text();
  return text.empty() ? "none" : text;
}

std::string describe(const Card& card) {
  return format("{} (compute capability {})", card.name, card.capability.text());
}

std::string describe(const LibraryFacts& library) {
  return format("{} (version {})", library.file, library.version.text());
}

std::string describeVisibility(const std::optional<std::string>& visibleDevices) {
  return visibleDevices ? format(" within CUDA_VISIBLE_DEVICES=\"{}\"", *visibleDevices) : "";
}

std::string useOneInstallation(const CudaBuild& build) {
  return format("Point --cuda_dir at one complete installation of CUDA {}, {} or newer",
                build.release.major, build.release.text());
}

std::optional<Problem> diagnoseLoading(const CudaBuild& build, const LibraryFacts& library,
                                       const std::string& requestedFolder) {
  if (!library.file.empty()) return {};
  if (!library.loadError.empty()) {
    return Problem{format("{} cannot be loaded: {}", library.soname, library.loadError),
                   useOneInstallation(build)};
  }
  if (!requestedFolder.empty()) {
    return Problem{format("{} is not under --cuda_dir={}", library.soname, requestedFolder),
                   useOneInstallation(build)};
  }
  return Problem{format("{} was not found", library.soname),
                 format("Install CUDA {}'s runtime, cuBLAS and cuSPARSE (the toolkit, pip wheels "
                        "or conda packages), or name their folder with --cuda_dir",
                        build.release.major)};
}

std::optional<Problem> diagnoseKernels(const CudaBuild& build, Version driver, const Card& card) {
  const auto fits = [&](Version code) { return code <= card.capability; };
  const auto runsNatively = [&](Version code) {
    return fits(code) && code.major == card.capability.major;
  };
  if (std::ranges::any_of(build.nativeCode, runsNatively)) return {};

  const auto rebuild =
      format("with -DCMAKE_CUDA_ARCHITECTURES={}{}", card.capability.major, card.capability.minor);
  if (std::ranges::none_of(build.ptx, fits)) {
    const bool newer = std::ranges::any_of(build.nativeCode, fits);
    return Problem{format("{} is {} than this build, which has {}", describe(card),
                          newer ? "newer" : "older", describeArchitectures(build)),
                   "Rebuild " + rebuild};
  }
  if (driver < build.release) {
    return Problem{format("this build has only CUDA {} PTX for {}, and the driver translates PTX "
                          "only up to CUDA {}",
                          build.release.text(), describe(card), driver.text()),
                   "Update the driver, or rebuild " + rebuild};
  }
  return {};
}

}  // namespace

std::string Version::text() const {
  return patch == 0 ? format("{}.{}", major, minor) : format("{}.{}.{}", major, minor, patch);
}

std::string describeArchitectures(const CudaBuild& build) {
  return format("native code for {}; PTX for {}", listVersions(build.nativeCode),
                listVersions(build.ptx));
}

std::optional<Problem> diagnoseDriver(const DriverFacts& driver) {
  if (driver.file.empty()) {
    return Problem{"no NVIDIA driver (libcuda.so.1) was found",
                   "Install the driver, or in a container pass the GPU in"};
  }
  switch (driver.status) {
    case DriverStatus::kSuccess:
      if (!driver.cards.empty()) return {};
      [[fallthrough]];
    case DriverStatus::kNoDevice:
    case DriverStatus::kInvalidDevice:
      return Problem{"the NVIDIA driver sees no GPU" + describeVisibility(driver.visibleDevices),
                     "Check nvidia-smi, and that this job or container was given a GPU"};
    case DriverStatus::kStubLibrary:
      return Problem{format("{} is the toolkit's stub, not a driver", driver.file),
                     "Take its folder out of LD_LIBRARY_PATH"};
    case DriverStatus::kKernelModuleMismatch:
    case DriverStatus::kCompatibilityUnsupported:
      return Problem{format("{} does not match the NVIDIA kernel module", driver.file),
                     "Reboot if the driver was updated, and take any cuda/compat folder out of "
                     "LD_LIBRARY_PATH"};
    case DriverStatus::kSystemNotReady:
      return Problem{"the NVIDIA driver is not ready", "Start the nvidia-fabricmanager service"};
    default:
      return Problem{format("the NVIDIA driver failed to start (CUDA error {})",
                            static_cast<int>(driver.status)),
                     "Check nvidia-smi and the kernel's log"};
  }
}

std::optional<Problem> diagnoseGpuId(int gpuId, const std::vector<std::string>& devices,
                                     const std::optional<std::string>& visibleDevices) {
  if (gpuId >= 0 && gpuId < std::ssize(devices)) return {};
  std::vector<std::string> numbered;
  for (const auto& name : devices) numbered.push_back(format("{} ({})", numbered.size(), name));
  return Problem{format("--gpu_id={} names no GPU; found{}: {}", gpuId,
                        describeVisibility(visibleDevices), fmt::join(numbered, ", ")),
                 "Use one of these numbers"};
}

std::optional<Problem> diagnoseDriverRelease(const CudaBuild& build, Version driver) {
  // Within a major release, a newer runtime works on an older driver.
  if (driver.major >= build.release.major) return {};
  return Problem{format("the NVIDIA driver supports CUDA up to {}, which is older than this "
                        "build's runtime, {}",
                        driver.text(), build.release.text()),
                 format("Update the driver to {}{}", driverFor(build.release),
                        driver.major >= 12 ? ", or use a CUDA 12 build" : "")};
}

std::optional<Problem> diagnoseLibraries(const CudaBuild& build, const CudaLibraries& libraries) {
  const auto& [runtime, blasLt, blas, sparse, requestedFolder, compiler] = libraries;
  for (const auto* library : {&runtime, &blasLt, &blas, &sparse}) {
    if (auto problem = diagnoseLoading(build, *library, requestedFolder)) return problem;
  }
  if (runtime.version.major != build.release.major) {
    return Problem{
        format("this build needs CUDA {}, but found {}", build.release.major, describe(runtime)),
        useOneInstallation(build)};
  }
  const auto mixed = [&](const LibraryFacts& one, const LibraryFacts& other) {
    return Problem{format("the CUDA libraries are of mixed releases: {} and {}", describe(one),
                          describe(other)),
                   useOneInstallation(build)};
  };
  if (blas.version != blasLt.version) return mixed(blas, blasLt);
  if (blas.version.major != runtime.version.major) return mixed(runtime, blas);
  if (releaseOfSparse(sparse.version) != runtime.version.major) return mixed(runtime, sparse);
  return {};
}

std::optional<Problem> diagnoseCard(const CudaBuild& build, Version driver, Version runtime,
                                    const Card& card, Precision precision) {
  // Our own kernels may still run from PTX, but cuBLAS would fail at its first product.
  if (const auto needed = firstReleaseFor(card.capability); runtime < needed) {
    return Problem{
        format("{} is newer than the CUDA {} libraries", describe(card), runtime.text()),
        format("{} CUDA {} or newer",
               needed.major > build.release.major ? "Use a build made with" : "Point --cuda_dir at",
               needed.text())};
  }
  if (const auto oldest = oldestCardOf(runtime); card.capability < oldest) {
    return Problem{format("{} is older than CUDA {} supports ({} and up)", describe(card),
                          runtime.major, oldest.text()),
                   card.capability.major >= 6 ? "Use a CUDA 12 build" : "Use --gpu_backend=opencl"};
  }
  if (auto problem = diagnoseKernels(build, driver, card)) return problem;
  if (precision != Precision::kFloat32 && card.capability.major < 8) {
    return Problem{format("{} has neither TF32 nor bfloat16 arithmetic", describe(card)),
                   "Use --precision=fp32"};
  }
  return {};
}

std::optional<Problem> diagnoseContext(const Card& card, const ContextFacts& context) {
  const std::string remedy = "Find the process that holds it with nvidia-smi, or change --gpu_id";
  switch (context.status) {
    case DriverStatus::kSuccess:
      if (context.freeBytes >= kLeastFreeBytes) return {};
      return Problem{format("{} is full: {} of {} MiB are free", card.name,
                            context.freeBytes / kMebibyte, card.totalBytes / kMebibyte),
                     remedy};
    case DriverStatus::kOutOfMemory:
      return Problem{format("{} is full: there is no room for a context", card.name), remedy};
    case DriverStatus::kDeviceUnavailable:
    case DriverStatus::kInvalidDevice:
      return Problem{format("{} is busy: its compute mode admits no further process", card.name),
                     remedy};
    default:
      return Problem{format("{} refused a context (CUDA error {})", card.name,
                            static_cast<int>(context.status)),
                     "Check nvidia-smi and the kernel's log"};
  }
}

}  // namespace math
