#include "math/opencl/kernel_cache.h"

#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "math/error.h"
#include "math/opencl/kernel_source.h"
#include "math/operation.h"

namespace math::opencl {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOptions = "-cl-std=CL1.2 -w";

// Empty if the user has no cache folder.
fs::path cacheFile(const Context& context, const std::string& source) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  fs::path folder = cache != nullptr ? cache : "";
  if (!folder.is_absolute()) folder = fs::path(home != nullptr ? home : "") / ".cache";
  if (!folder.is_absolute()) return {};
  std::string key = source + kOptions;
  for (const cl_device_info name : {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
    key += deviceText(context.device, name);
  }
  return folder / "paddle_trainer/opencl" /
         fmt::format("{:016x}", XXH64(key.data(), key.size(), 0));
}

cl_int build(const Context& context, const CompiledProgram& program) {
  return clBuildProgram(program.get(), 1, &context.device, kOptions, nullptr, nullptr);
}

// A file is a checksum and then the binary. Drivers do not survive a damaged one.
CompiledProgram loadBinary(const Context& context, const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  uint64_t checksum = 0;
  if (!file.read(reinterpret_cast<char*>(&checksum), sizeof checksum)) return nullptr;
  const std::vector<unsigned char> binary{std::istreambuf_iterator<char>(file), {}};
  const unsigned char* bytes = binary.data();
  const size_t size = binary.size();
  if (XXH64(bytes, size, 0) != checksum) return nullptr;
  cl_int status = CL_SUCCESS;
  CompiledProgram program(clCreateProgramWithBinary(context.context.get(), 1, &context.device,
                                                    &size, &bytes, nullptr, &status));
  if (status != CL_SUCCESS || build(context, program) != CL_SUCCESS) return nullptr;
  return program;
}

void saveBinary(const CompiledProgram& program, const fs::path& path) {
  constexpr const char* kDoing = "reading a compiled kernel";
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  if (failure) return;
  size_t size = 0;
  check(clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
        kDoing);
  if (size == 0) return;
  std::vector<char> binary(size);
  char* bytes = binary.data();
  check(clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr),
        kDoing);
  const uint64_t checksum = XXH64(bytes, size, 0);
  const fs::path draft = fmt::format("{}.{}", path.string(), getpid());
  std::ofstream file(draft, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  file.write(bytes, static_cast<std::streamsize>(size));
  file.close();
  if (file) fs::rename(draft, path, failure);
  fs::remove(draft, failure);
}

CompiledProgram compile(const Context& context, const std::string& source, KernelId kernel) {
  const std::string doing = fmt::format("compiling the kernel {}", kernelName(kernel));
  const char* text = source.c_str();
  CompiledProgram program(
      create(doing, clCreateProgramWithSource, context.context.get(), 1, &text, nullptr));
  const cl_int status = build(context, program);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    size_t size = 0;
    check(clGetProgramBuildInfo(program.get(), context.device, CL_PROGRAM_BUILD_LOG, 0, nullptr,
                                &size),
          doing);
    std::vector<char> log(size + 1);
    check(clGetProgramBuildInfo(program.get(), context.device, CL_PROGRAM_BUILD_LOG, size,
                                log.data(), nullptr),
          doing);
    throw MachineError("{}: the OpenCL driver refused it:\n{:.2000}", doing, log.data());
  }
  check(status, doing);
  return program;
}

}  // namespace

cl_program KernelCache::program(KernelId kernel) {
  CompiledProgram& program = programs_[kernel];
  if (program) return program.get();
  const std::string source = kernelSource(kernel);
  const fs::path file = cacheFile(context_, source);
  program = loadBinary(context_, file);
  if (!program) {
    program = compile(context_, source, kernel);
    if (!file.empty()) saveBinary(program, file);
  }
  return program.get();
}

}  // namespace math::opencl
