#pragma once

#include <span>
#include <string_view>

#include "math/kernels/kernel_id.h"

// For the back ends that write source code at run time.
namespace math {

struct EmbeddedSource {
  const char* path;
  const char* text;
};

// Each is "Floats", "Ints", "float" or "int"; the operands come first.
std::span<const std::string_view> parameterTypes(KernelId kernel);

// The folder within math/kernels that holds it, or "base".
std::string_view kernelFamily(KernelId kernel);

}  // namespace math
