#pragma once

#include <map>

#include "math/kernels/table.h"
#include "math/opencl/context.h"

namespace math::opencl {

using CompiledProgram = Owned<cl_program, clReleaseProgram>;

// Compiles each kernel on first use, and keeps its binary for later runs.
class KernelCache {
 public:
  explicit KernelCache(const Context& context) : context_(context) {}

  cl_program program(KernelId kernel);

 private:
  const Context& context_;
  std::map<KernelId, CompiledProgram> programs_;
};

}  // namespace math::opencl
