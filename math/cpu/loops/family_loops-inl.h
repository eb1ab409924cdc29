// Compiles one family of kernels for each instruction set; Highway picks one at run time.
// Its includer, which Highway includes again for each, defines PADDLE_FAMILY and
// PADDLE_FAMILY_KERNELS, and for any family but the base PADDLE_FAMILY_SOURCE.
#include <utility>

#include "math/cpu/kernel_loops.h"
#include "math/cpu/vector_targets.h"
#include "math/kernels/host_support.h"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace math::dialect::PADDLE_FAMILY::HWY_NAMESPACE {

namespace wide {
#include "math/cpu/vector_dialect-inl.h"
#include "math/kernels/all.inc"
#ifdef PADDLE_FAMILY_SOURCE
#include PADDLE_FAMILY_SOURCE
#endif
}  // namespace wide

namespace narrow {
#include "math/kernels/scalar.inc"
#include "math/kernels/all.inc"
#ifdef PADDLE_FAMILY_SOURCE
#include PADDLE_FAMILY_SOURCE
#endif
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

static KernelLoop chooseLoop(KernelId kernel, [[maybe_unused]] bool scalar) {
  switch (kernel) {
#define PADDLE_KERNEL_LOOP(name, shape) \
  case kernelIdOf(#name):               \
    return scalar ? Loop<true, narrow::name>::run : Loop<false, wide::name>::run;
    PADDLE_FAMILY_KERNELS(PADDLE_KERNEL_LOOP)
#undef PADDLE_KERNEL_LOOP
  }
  return nullptr;
}

}  // namespace math::dialect::PADDLE_FAMILY::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace math::dialect::PADDLE_FAMILY {

HWY_EXPORT(chooseLoop);

KernelLoop findLoop(KernelId kernel, bool scalar) {  // NOLINT(misc-definitions-in-headers)
  return HWY_DYNAMIC_DISPATCH(chooseLoop)(kernel, scalar);
}

}  // namespace math::dialect::PADDLE_FAMILY
#endif
