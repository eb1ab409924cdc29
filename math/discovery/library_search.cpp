#include "math/discovery/library_search.h"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <string_view>

namespace math {
namespace {

#ifdef __aarch64__
constexpr const char* kTargetFolder = "targets/[as]*-linux/lib";
constexpr const char* kMultiarchFolder = "lib/aarch64-linux-gnu";
#else
constexpr const char* kTargetFolder = "targets/x86_64-linux/lib";
constexpr const char* kMultiarchFolder = "lib/x86_64-linux-gnu";
#endif

std::string escapeWildcards(const std::string& path) {
  std::string escaped;
  for (const char c : path) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

Folders environmentPaths(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream text(value != nullptr ? value : "");
  Folders paths;
  for (std::string path; std::getline(text, path, ':');) {
    // A relative entry would load code from wherever the job happens to run.
    if (path.starts_with('/')) paths.push_back(path);
  }
  return paths;
}

}  // namespace

std::vector<std::string> matchingPaths(const std::string& root,
                                       const std::vector<std::string>& patterns) {
  std::vector<std::string> paths;
  for (const auto& pattern : patterns) {
    glob_t matches{};
    if (glob((escapeWildcards(root) + "/" + pattern).c_str(), GLOB_NOSORT, nullptr, &matches) ==
        0) {
      std::sort(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc,
                [](const char* a, const char* b) { return strverscmp(a, b) > 0; });
      paths.insert(paths.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    }
    globfree(&matches);
  }
  return paths;
}

Folders libraryFoldersUnder(const std::string& root, int cudaMajor) {
  std::vector<std::string> patterns = {".", "lib64", "lib", kTargetFolder, kMultiarchFolder};
  // CUDA 13's wheels share one folder. CUDA 12's, and cuDNN's, have one each.
  for (const char* wheels : {"", "nvidia/", "lib/python3*/*-packages/nvidia/"}) {
    patterns.push_back(fmt::format("{}cu{}/lib", wheels, cudaMajor));
    for (const char* wheel : {"cuda_runtime", "cublas", "cusparse", "nvjitlink", "cudnn", "nccl"}) {
      patterns.push_back(fmt::format("{}{}/lib", wheels, wheel));
    }
  }
  // The HPC SDK keeps the maths libraries in a tree of their own.
  if (root.find("/hpc_sdk/") != std::string::npos) {
    patterns.push_back(fmt::format("../../math_libs/{}.*/lib64", cudaMajor));
  }
  return matchingPaths(root, patterns);
}

std::vector<Folders> usualInstallations(const CudaBuild& build) {
  const int major = build.release.major;
  std::vector<Folders> installations = {environmentPaths("LD_LIBRARY_PATH")};
  const auto add = [&](const Folders& roots, const char* suffix = "") {
    for (const auto& root : roots)
      installations.push_back(libraryFoldersUnder(root + suffix, major));
  };
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"}) {
    add(environmentPaths(variable));
  }
  installations.push_back(build.folders);
  add(matchingPaths("/usr/local", {"cuda", "cuda-*"}));
  add(matchingPaths("/opt", {"cuda", "cuda-*"}));
  // The prefixes of nvcc and of Python, which holds wheels.
  add(environmentPaths("PATH"), "/..");
  add(environmentPaths("HOME"), "/.local");
  return installations;
}

std::string findFile(const Folders& folders, const std::string& name) {
  for (const auto& folder : folders) {
    const auto path = std::filesystem::path(folder) / name;
    std::error_code unreadable;
    if (std::filesystem::exists(path, unreadable)) return path;
  }
  return {};
}

}  // namespace math
