#include "math/kernel_signatures.h"

#include <algorithm>
#include <stdexcept>

#include "math/kernels/core/kernels.h"
#include "math/kernels/evaluators/kernels.h"
#include "math/kernels/families.h"
#include "math/kernels/image/kernels.h"
#include "math/kernels/recommender/kernels.h"
#include "math/kernels/recurrent/kernels.h"
#include "math/kernels/retrieval/kernels.h"
#include "math/kernels/sequence/kernels.h"
#include "math/kernels/totals/kernels.h"
#include "math/operation.h"

namespace math {
namespace {

struct Signature {
  const char* name;
  KernelShape shape;
  std::span<const std::string_view> parameterTypes;
};

Signature signatureOf(KernelId kernel) {
  switch (kernel) {
#define PADDLE_SIGNATURE(name, shape) \
  case kernels::name.id:              \
    return {#name, KernelShape::shape, kernels::name.kParameterTypes};
    PADDLE_KERNELS(PADDLE_SIGNATURE)
#undef PADDLE_SIGNATURE
  }
  throw std::logic_error("a kernel is missing from its family's table");
}

}  // namespace

const char* kernelName(KernelId kernel) { return signatureOf(kernel).name; }

KernelShape kernelShape(KernelId kernel) { return signatureOf(kernel).shape; }

std::span<const std::string_view> parameterTypes(KernelId kernel) {
  return signatureOf(kernel).parameterTypes;
}

std::string_view kernelFamily(KernelId kernel) {
#define PADDLE_IS_KERNEL(name, shape) , kernels::name.id
#define PADDLE_FIND_FAMILY(family, table)                                             \
  if (std::ranges::count(std::array{KernelId{} table(PADDLE_IS_KERNEL)}, kernel) > 0) \
    return #family;
  PADDLE_KERNEL_FAMILIES(PADDLE_FIND_FAMILY)
#undef PADDLE_FIND_FAMILY
#undef PADDLE_IS_KERNEL
  return {};
}

}  // namespace math
