#include "math/cpu/kernel_loops.h"

#include "math/cpu/cpu_device.h"
#include "math/cpu/vector_targets.h"
#include "math/kernels/families.h"
// It must follow the choice of targets.
#include <hwy/targets.h>

namespace math {

#define PADDLE_DECLARE_FINDER(family, table)         \
  namespace dialect::family {                        \
  KernelLoop findLoop(KernelId kernel, bool scalar); \
  }
PADDLE_KERNEL_FAMILIES(PADDLE_DECLARE_FINDER)

KernelLoop kernelLoop(KernelId kernel, bool scalar) {
#define PADDLE_FINDER(family, table) dialect::family::findLoop,
  for (const auto find : {PADDLE_KERNEL_FAMILIES(PADDLE_FINDER)}) {
    if (const KernelLoop loop = find(kernel, scalar)) return loop;
  }
  return nullptr;
}

// Better targets have lower bits.
std::string cpuVectorLevel() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return hwy::TargetName(usable != 0 ? usable & -usable : HWY_STATIC_TARGET);
}

}  // namespace math
