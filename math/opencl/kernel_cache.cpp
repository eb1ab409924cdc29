#include "math/opencl/kernel_cache.h"

#include <vector>

#include "math/binary_cache.h"
#include "math/error.h"
#include "math/opencl/kernel_source.h"
#include "math/operation.h"

namespace math::opencl {
namespace {

constexpr const char* kOptions = "-cl-std=CL1.2 -w";

cl_int build(const Context& context, const CompiledProgram& program) {
  return clBuildProgram(program.get(), 1, &context.device, kOptions, nullptr, nullptr);
}

// Null if the driver will not have it.
CompiledProgram fromBinary(const Context& context, const std::string& binary) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  if (size == 0) return nullptr;
  cl_int status = CL_SUCCESS;
  CompiledProgram program(clCreateProgramWithBinary(context.context.get(), 1, &context.device,
                                                    &size, &bytes, nullptr, &status));
  if (status != CL_SUCCESS || build(context, program) != CL_SUCCESS) return nullptr;
  return program;
}

std::string binaryOf(const CompiledProgram& program) {
  constexpr const char* kDoing = "reading a compiled kernel";
  size_t size = 0;
  check(clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
        kDoing);
  std::string binary(size, '\0');
  char* bytes = binary.data();
  check(clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr),
        kDoing);
  return binary;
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
  std::string key = source + kOptions;
  for (const cl_device_info name : {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
    key += deviceText(context_.device, name);
  }
  const CachedBinary cached("opencl", key);
  program = fromBinary(context_, cached.load());
  if (!program) {
    program = compile(context_, source, kernel);
    cached.save(binaryOf(program));
  }
  return program.get();
}

}  // namespace math::opencl
