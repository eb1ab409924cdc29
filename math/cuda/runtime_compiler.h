#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>

namespace math::cuda {

// NVRTC, which is optional: math/discovery loads it if it is installed.
class RuntimeCompiler {
 public:
  // Null if NVRTC is not loaded. `architecture` is like 90.
  static std::unique_ptr<RuntimeCompiler> find(int architecture);
  ~RuntimeCompiler();

  // Native code, from the user's cache or else compiled on a thread of its own.
  // If NVRTC fails, getting the result throws a MachineError.
  std::shared_future<std::string> compile(const std::string& source);

 private:
  struct Library;
  RuntimeCompiler(std::unique_ptr<Library> library, int architecture);
  std::string compileNow(const std::string& source) const;

  std::unique_ptr<Library> library_;
  std::string architectureOption_;
  std::string cacheKey_;
  std::map<std::string, std::shared_future<std::string>> binaries_;  // by source
};

}  // namespace math::cuda
