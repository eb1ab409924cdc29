#pragma once

#include <memory>
#include <string>

#include "math/device.h"
#include "math/thread_pool.h"

namespace math {

// The pool must outlive the device.
std::unique_ptr<Device> openCpuDevice(ThreadPool& pool);

// The instruction set that the kernels use here, such as "AVX2".
std::string cpuVectorLevel();
// The OpenBLAS release and the kernel family that it chose.
std::string cpuBlasDescription();

}  // namespace math
