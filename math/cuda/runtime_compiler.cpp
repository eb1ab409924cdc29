#include "math/cuda/runtime_compiler.h"

#include <cuda_runtime_api.h>

#include <semaphore>
#include <string_view>
#include <vector>

#include "math/binary_cache.h"
#include "math/cuda/loaded_symbol.h"
#include "math/error.h"
#include "math/kernel_signatures.h"

namespace math::cuda {
namespace {

constexpr EmbeddedSource kHeaders[] = {
#include "math/cuda/embedded_sources.inc"
};

template <class Function>
Function* nvrtc(const char* name) {
  return loadedSymbol<Function>(fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000), name);
}

}  // namespace

// As nvrtc.h declares them; not every toolkit has that header. A status of 0 is success.
struct RuntimeCompiler::Library {
  using Texts = const char* const*;
  int (*version)(int*, int*) = nvrtc<int(int*, int*)>("nvrtcVersion");
  int (*create)(void**, const char*, const char*, int, Texts, Texts) =
      nvrtc<int(void**, const char*, const char*, int, Texts, Texts)>("nvrtcCreateProgram");
  int (*destroy)(void**) = nvrtc<int(void**)>("nvrtcDestroyProgram");
  int (*compile)(void*, int, Texts) = nvrtc<int(void*, int, Texts)>("nvrtcCompileProgram");
  int (*logSize)(void*, size_t*) = nvrtc<int(void*, size_t*)>("nvrtcGetProgramLogSize");
  int (*log)(void*, char*) = nvrtc<int(void*, char*)>("nvrtcGetProgramLog");
  int (*binarySize)(void*, size_t*) = nvrtc<int(void*, size_t*)>("nvrtcGetCUBINSize");
  int (*binary)(void*, char*) = nvrtc<int(void*, char*)>("nvrtcGetCUBIN");

  // Each compilation takes a core and some hundreds of megabytes.
  std::counting_semaphore<> turns{8};
};

std::unique_ptr<RuntimeCompiler> RuntimeCompiler::find(int architecture) {
  auto library = std::make_unique<Library>();
  if (library->binary == nullptr) return nullptr;
  return std::unique_ptr<RuntimeCompiler>(new RuntimeCompiler(std::move(library), architecture));
}

RuntimeCompiler::RuntimeCompiler(std::unique_ptr<Library> library, int architecture)
    : library_(std::move(library)), architectureOption_(fmt::format("-arch=sm_{}", architecture)) {
  int major = 0;
  int minor = 0;
  if (const int status = library_->version(&major, &minor); status != 0) {
    throw MachineError("reading NVRTC's version: it failed with status {}", status);
  }
  cacheKey_ = fmt::format("{}.{} {}", major, minor, architectureOption_);
  for (const EmbeddedSource& header : kHeaders) cacheKey_ += header.text;
}

RuntimeCompiler::~RuntimeCompiler() = default;

std::shared_future<std::string> RuntimeCompiler::compile(const std::string& source) {
  auto& binary = binaries_[source];
  if (binary.valid()) return binary;
  return binary = std::async(std::launch::async, [this, source] {
           const CachedBinary cached("cuda", cacheKey_ + source);
           std::string code = cached.load();
           if (code.empty()) cached.save(code = compileNow(source));
           return code;
         });
}

std::string RuntimeCompiler::compileNow(const std::string& source) const {
  std::vector<const char*> texts, paths;
  for (const auto& [path, text] : kHeaders) {
    paths.push_back(path);
    // Parsing a family of kernels takes time, so it is left empty unless the source names it.
    const std::string_view name = path;
    const bool isFamily = name.ends_with("/all.inc") && name != "math/kernels/all.inc";
    texts.push_back(isFamily && source.find(name) == std::string::npos ? "" : text);
  }
  const char* options[] = {architectureOption_.c_str(), "-std=c++17", "-w"};
  void* program = nullptr;
  int status = library_->create(&program, source.c_str(), "group.cu",
                                static_cast<int>(texts.size()), texts.data(), paths.data());
  if (status != 0) throw MachineError("NVRTC failed with status {}", status);
  library_->turns.acquire();
  status = library_->compile(program, std::size(options), options);
  library_->turns.release();

  const bool compiled = status == 0;
  size_t size = 0;
  int reading = (compiled ? library_->binarySize : library_->logSize)(program, &size);
  std::string result(size, '\0');
  if (reading == 0) reading = (compiled ? library_->binary : library_->log)(program, result.data());
  library_->destroy(&program);
  if (compiled && reading == 0) return result;
  throw MachineError("NVRTC failed with status {}: {:.300}", compiled ? reading : status,
                     compiled ? "" : result.c_str());
}

}  // namespace math::cuda
