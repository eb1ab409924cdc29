#include "math/kernel_signatures.h"

#include "math/kernels/kernels.h"

namespace math {

std::span<const std::string_view> parameterTypes(KernelId kernel) {
  static constexpr std::array kTypes = {
#define PADDLE_KERNEL_TYPES(name, shape) \
  std::span<const std::string_view>(kernels::name.kParameterTypes),
      PADDLE_KERNELS(PADDLE_KERNEL_TYPES)
#undef PADDLE_KERNEL_TYPES
  };
  return kTypes[static_cast<size_t>(kernel)];
}

}  // namespace math
