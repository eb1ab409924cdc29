#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "math/kernels/kernel_id.h"
#include "math/kernels/types.h"

#ifdef __CUDACC__
#define PADDLE_ANY_SIDE __host__ __device__
#else
#define PADDLE_ANY_SIDE
#endif

namespace math {

// A kernel call with addresses in place of buffers, for the back ends that have addresses.
struct BoundCall {
  struct alignas(16) Operand {
    void* data;
    int stride;
    int adds;
  };
  union Number {
    float real;
    int integer;
  };

  const int* liveRows;  // null if all are live
  KernelId kernel;
  int rows;
  int columns;
  int clearedColumns[kMostClearedOperands];  // see KernelCall::clearedColumns
  Number numbers[kMostNumbers];
  Operand operands[kMostOperands];
};

// Argument `Index` of a kernel whose operands precede its numbers.
template <size_t Index, class Parameter, class... All>
PADDLE_ANY_SIDE inline Parameter argumentOf(const BoundCall& call) {
  constexpr size_t kOperands = (size_t{!std::is_arithmetic_v<All>} + ...);
  static_assert(std::is_arithmetic_v<Parameter> == (Index >= kOperands));
  if constexpr (std::is_same_v<Parameter, float>) {
    return call.numbers[Index - kOperands].real;
  } else if constexpr (std::is_same_v<Parameter, int>) {
    return call.numbers[Index - kOperands].integer;
  } else {
    const BoundCall::Operand operand = call.operands[Index];
    return {{static_cast<decltype(Parameter::data)>(operand.data), operand.stride, operand.adds}};
  }
}

}  // namespace math
