#include "math/discovery/cuda_libraries.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "math/discovery/library_search.h"
#include "math/discovery/shared_library.h"
#include "math/error.h"
#include "math/installation.h"

namespace math {
namespace {

// libcudnn.so itself only forwards to these, and aborts the process if they are missing.
constexpr std::array kCudnnSonames = {"libcudnn_graph.so.9", "libcudnn_ops_infer.so.8"};
constexpr const char* kRuntimeVersionFunction = "cudaRuntimeGetVersion";
constexpr const char* kCompilerVersionFunction = "nvrtcVersion";

std::vector<Version> capabilities(const std::vector<int>& architectures) {
  std::vector<Version> versions;
  for (const int number : architectures) versions.push_back({number / 10, number % 10});
  return versions;
}

Version queryVersion(const SharedLibrary& library, const char* function) {
  Version version;
  if (function == std::string_view(kRuntimeVersionFunction)) {
    int packed = 0;
    library.call(function, &packed);
    return Version::ofRelease(packed);
  }
  if (function == std::string_view(kCompilerVersionFunction)) {
    library.call(function, &version.major, &version.minor);
    return version;
  }
  int property = 0;  // libraryPropertyType counts MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    library.call(function, property++, part);
  }
  return version;
}

LibraryFacts load(const std::string& soname, const char* versionFunction, const Folders& folders,
                  bool askSystem) {
  LibraryFacts facts;
  facts.soname = soname;
  const auto path = findFile(folders, soname);
  if (path.empty() && !askSystem) return facts;
  const SharedLibrary library(path.empty() ? soname : path);
  if (library) {
    facts.file = library.file();
    facts.version = queryVersion(library, versionFunction);
  } else if (!library.error().starts_with(soname + ": cannot open")) {
    facts.loadError = library.error();
  }
  return facts;
}

std::string findCudnnIn(const Folders& folders) {
  for (const char* soname : kCudnnSonames) {
    if (auto path = findFile(folders, soname); !path.empty()) return path;
  }
  return {};
}

std::string locateCudnn(const CudaBuild& build, const std::string& cudaDir,
                        const std::string& cudnnDir) {
  std::string path;
  for (const auto& root : {cudnnDir, cudaDir}) {
    if (path.empty() && !root.empty()) path = findCudnn(root);
  }
  for (const auto& folders : usualInstallations(build)) {
    if (path.empty()) path = findCudnnIn(folders);
  }
  return path;
}

}  // namespace

std::optional<CudaBuild> readCudaBuild() {
  const auto path = resourceDirectory() / "libpaddle_cuda.json";
  std::ifstream file(path);
  if (!file || !std::filesystem::exists(resourceDirectory() / "libpaddle_cuda.so")) return {};
  try {
    const auto manifest = nlohmann::json::parse(file);
    return CudaBuild{{manifest.at("release").at(0), manifest.at("release").at(1)},
                     capabilities(manifest.at("native")),
                     capabilities(manifest.at("ptx")),
                     manifest.at("folders")};
  } catch (const nlohmann::json::exception& error) {
    throw MachineError("{} is damaged ({}). Build or unpack the installation again.", path.string(),
                       error.what());
  }
}

CudaLibraries loadCudaLibraries(const CudaBuild& build, const std::string& cudaDir) {
  const int major = build.release.major;
  const auto runtime = fmt::format("libcudart.so.{}", major);
  const auto blasLt = fmt::format("libcublasLt.so.{}", major);
  const auto blas = fmt::format("libcublas.so.{}", major);
  const auto sparse = fmt::format("libcusparse.so.{}", std::min(major, 12));

  const bool askSystem = cudaDir.empty();
  Folders folders;
  if (askSystem) {
    const auto installations = usualInstallations(build);
    const auto complete = std::ranges::find_if(installations, [&](const Folders& candidate) {
      return std::ranges::none_of(std::array{runtime, blasLt, blas, sparse},
                                  [&](auto& name) { return findFile(candidate, name).empty(); });
    });
    if (complete != installations.end()) folders = *complete;
  } else {
    folders = libraryFoldersUnder(cudaDir, major);
  }

  CudaLibraries libraries;
  libraries.requestedFolder = cudaDir;
  libraries.runtime = load(runtime, kRuntimeVersionFunction, folders, askSystem);
  libraries.blasLt = load(blasLt, "cublasLtGetProperty", folders, askSystem);
  // Another release's libcusparse.so.12 may come earlier in the path than cuBLAS's neighbour.
  if (!libraries.blasLt.file.empty()) {
    folders.insert(folders.begin(), std::filesystem::path(libraries.blasLt.file).parent_path());
  }
  libraries.blas = load(blas, "cublasGetProperty", folders, askSystem);
  // cuSPARSE needs the linker of its own release, and says so if this finds none.
  const auto linker = findFile(folders, fmt::format("libnvJitLink.so.{}", major));
  if (!linker.empty()) SharedLibrary{linker};
  libraries.sparse = load(sparse, "cusparseGetProperty", folders, askSystem);
  libraries.compiler =
      load(fmt::format("libnvrtc.so.{}", major), kCompilerVersionFunction, folders, askSystem);
  // NVRTC loads this by name alone, and in a wheel would not find it.
  const Version& compiler = libraries.compiler.version;
  const auto builtIns =
      findFile(folders, fmt::format("libnvrtc-builtins.so.{}.{}", compiler.major, compiler.minor));
  if (!builtIns.empty()) SharedLibrary{builtIns};
  return libraries;
}

std::string findCudnn(const std::string& root) {
  return findCudnnIn(libraryFoldersUnder(root, /*cudaMajor=*/13));
}

bool offerCudnn(const CudaBuild& build, const std::string& cudaDir, const std::string& cudnnDir) {
  const std::filesystem::path path = locateCudnn(build, cudaDir, cudnnDir);
  if (path.empty()) return false;
  const Folders folder = {path.parent_path()};
  const std::string major = path.extension();
  const std::vector<const char*> parts =
      major == ".9" ? std::vector{"ops", "cnn", "heuristic", "engines_precompiled",
                                  "engines_runtime_compiled"}
                    : std::vector{"ops_train", "cnn_infer", "cnn_train"};
  const auto isInstalled = [&](const char* part) {
    return !findFile(folder, fmt::format("libcudnn_{}.so{}", part, major)).empty();
  };
  const std::string front = findFile(folder, "libcudnn.so" + major);
  return !front.empty() && std::ranges::all_of(parts, isInstalled) && SharedLibrary(front);
}

void offerNccl(const CudaBuild& build, const std::string& cudaDir) {
  constexpr const char* kSoname = "libnccl.so.2";
  std::vector<Folders> places = usualInstallations(build);
  if (!cudaDir.empty()) places = {libraryFoldersUnder(cudaDir, build.release.major)};
  for (const Folders& folders : places) {
    const std::string path = findFile(folders, kSoname);
    if (!path.empty() && SharedLibrary(path)) return;
  }
  SharedLibrary{kSoname};
}

LibraryFacts loadCudnn(const CudaBuild& build, const std::string& cudaDir,
                       const std::string& cudnnDir) {
  const std::string path = locateCudnn(build, cudaDir, cudnnDir);
  const std::filesystem::path file = path.empty() ? kCudnnSonames.front() : path;
  return load(file.filename(), "cudnnGetProperty",
              path.empty() ? Folders{} : Folders{file.parent_path()}, /*askSystem=*/true);
}

}  // namespace math
