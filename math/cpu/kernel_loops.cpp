// Compiles every kernel for each instruction set; Highway picks one at run time.
#include "math/cpu/kernel_loops.h"

#include <utility>

#include "math/cpu/cpu_device.h"
#include "math/kernels/host_support.h"

// Real needs vectors of a fixed size. SSSE3 alone is too rare to be worth its build time.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/cpu/kernel_loops.cpp"
#include <hwy/foreach_target.h>
// It must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace math::dialect::HWY_NAMESPACE {

// clang-format off
namespace wide {
#include "math/cpu/vector_dialect-inl.h"
#include "math/kernels/all.inc"
}  // namespace wide

namespace narrow {
#include "math/kernels/scalar.inc"
#include "math/kernels/all.inc"
}  // namespace narrow
// clang-format on

template <bool kOneLane, auto kKernel, class Function = decltype(kKernel)>
struct Loop;

template <bool kOneLane, auto kKernel, class... Parameters>
struct Loop<kOneLane, kKernel, void (*)(Work, Parameters...)> {
  static void run(const BoundCall& call, const KernelTile& tile) {
    unpack(call, tile, std::index_sequence_for<Parameters...>());
  }

  template <size_t... kIndex>
  FORMULA static void unpack(const BoundCall& call, KernelTile tile,
                             std::index_sequence<kIndex...>) {
    overRows(tile, call.columns, argumentOf<kIndex, Parameters, Parameters...>(call)...);
  }

  FORMULA static void overRows(KernelTile tile, int columns, Parameters... arguments) {
    for (int row = tile.firstRow; row < tile.endRow; ++row) {
      // As constants, a single column's bounds dissolve the loop over columns.
      kKernel(kOneLane ? Work{row, 0, 1, 1, tile.liveRows, 1}
                       : Work{row, tile.firstColumn, tile.endColumn, 1, tile.liveRows, columns},
              arguments...);
    }
  }
};

KernelLoop chooseLoop(KernelId kernel, bool scalar) {
  switch (kernel) {
#define PADDLE_KERNEL_LOOP(name, shape) \
  case KernelId::name:                  \
    return scalar ? Loop<true, narrow::name>::run : Loop<false, wide::name>::run;
    PADDLE_KERNELS(PADDLE_KERNEL_LOOP)
#undef PADDLE_KERNEL_LOOP
  }
  return nullptr;
}

const char* targetName() { return hwy::TargetName(HWY_TARGET); }

}  // namespace math::dialect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace math {
namespace dialect {
namespace {

HWY_EXPORT(chooseLoop);
HWY_EXPORT(targetName);

}  // namespace

KernelLoop dispatchLoop(KernelId kernel, bool scalar) {
  return HWY_DYNAMIC_DISPATCH(chooseLoop)(kernel, scalar);
}
const char* dispatchTargetName() { return HWY_DYNAMIC_DISPATCH(targetName)(); }

}  // namespace dialect

KernelLoop kernelLoop(KernelId kernel, bool scalar) {
  return dialect::dispatchLoop(kernel, scalar);
}

std::string cpuVectorLevel() { return dialect::dispatchTargetName(); }

}  // namespace math
#endif
