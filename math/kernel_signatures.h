#pragma once

#include <span>
#include <string_view>

#include "math/kernels/table.h"

// For the back ends that write source code at run time.
namespace math {

struct EmbeddedSource {
  const char* path;
  const char* text;
};

// Each is "Floats", "Ints", "float" or "int"; the operands come first.
std::span<const std::string_view> parameterTypes(KernelId kernel);

}  // namespace math
