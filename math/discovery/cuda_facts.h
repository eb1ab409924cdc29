#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What was found out about CUDA on this machine, as plain data.
namespace math {

// A CUDA release, a library's version or a compute capability.
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  // From the form of CUDA_VERSION, in which 12040 is 12.4.
  static Version ofRelease(int packed) { return {packed / 1000, packed % 1000 / 10}; }

  auto operator<=>(const Version&) const = default;  // NOLINT(modernize-use-nullptr)
  std::string text() const;  // "12.4", or "12.4.5" if there is a patch number
};

// What the plug-in was compiled with and for.
struct CudaBuild {
  Version release;
  std::vector<Version> nativeCode;
  std::vector<Version> ptx;
  std::vector<std::string> folders;  // where the libraries were then
};

// The values of CUresult that the diagnosis tells apart.
enum class DriverStatus : int {
  kSuccess = 0,
  kOutOfMemory = 2,
  kStubLibrary = 34,
  kDeviceUnavailable = 46,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kSystemNotReady = 802,
  kKernelModuleMismatch = 803,
  kCompatibilityUnsupported = 804,
};

struct Card {
  std::string name;
  Version capability;
  int64_t totalBytes = 0;
};

struct DriverFacts {
  std::string file;  // empty if there is no driver
  Version release;   // the newest CUDA release that it supports
  DriverStatus status = DriverStatus::kSuccess;
  std::vector<Card> cards;
  std::optional<std::string> visibleDevices;  // CUDA_VISIBLE_DEVICES
};

struct LibraryFacts {
  std::string soname;
  std::string file;  // empty if it is missing or would not load
  Version version;
  std::string loadError;  // empty if it is merely missing
};

struct CudaLibraries {
  LibraryFacts runtime, blasLt, blas, sparse;
  std::string requestedFolder;  // --cuda_dir
  LibraryFacts compiler = {};   // NVRTC, which is optional
};

// What came of creating a context on a card.
struct ContextFacts {
  DriverStatus status = DriverStatus::kSuccess;
  int64_t freeBytes = 0;
};

}  // namespace math
