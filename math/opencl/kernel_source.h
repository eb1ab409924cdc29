#pragma once

#include <string>

#include "math/kernels/kernel_id.h"

namespace math::opencl {

inline constexpr const char* kEntryName = "entry";
inline constexpr size_t kMostLanes = 64;

// The shared kernels with an entry point for one of them. Its arguments are:
//   rows, columns, the live count's buffer and offset, kMostClearedOperands column counts;
//   for each operand its buffer, offset, stride and whether it adds; then the numbers.
std::string kernelSource(KernelId kernel);

}  // namespace math::opencl
