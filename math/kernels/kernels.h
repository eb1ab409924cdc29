#pragma once

#include <array>
#include <string_view>
#include <type_traits>

#include "math/kernels/host_support.h"
#include "math/kernels/table.h"

// The kernels as the host sees them: `kernels::name` is a typed handle for Recorder::launch.
namespace math {

namespace dialect::declared {
#include "math/kernels/scalar.inc"
// The dialect comes first.
#include "math/kernels/all.inc"
}  // namespace dialect::declared

template <class Function>
struct Kernel;

template <class... Parameters>
struct Kernel<void(dialect::Work, Parameters...)> {
  KernelId id;

  // See parameterTypes.
  static constexpr std::array<std::string_view, sizeof...(Parameters)> kParameterTypes = {
      (std::is_base_of_v<dialect::Floats, Parameters> ? "Floats"
       : std::is_base_of_v<dialect::Ints, Parameters> ? "Ints"
       : std::is_same_v<float, Parameters>            ? "float"
                                                      : "int")...};
  static constexpr int kNumbers = (int{std::is_arithmetic_v<Parameters>} + ...);
  static_assert(kNumbers <= kMostNumbers && sizeof...(Parameters) - kNumbers <= kMostOperands);
};

#define PADDLE_KERNEL_HANDLE(name, shape) \
  inline constexpr Kernel<decltype(dialect::declared::name)> name{kernelIdOf(#name)};
namespace kernels {
PADDLE_BASE_KERNELS(PADDLE_KERNEL_HANDLE)
}  // namespace kernels

}  // namespace math

// These have done their work, and their names are too plain to leak.
#undef present
#undef KERNEL
