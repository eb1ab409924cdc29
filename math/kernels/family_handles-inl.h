// Declares `kernels::name` for the family that PADDLE_FAMILY_SOURCE and PADDLE_FAMILY_KERNELS give.
#include "math/kernels/kernels.h"

#pragma push_macro("present")
#pragma push_macro("KERNEL")
#define present PADDLE_PRESENT
#define KERNEL FORMULA void
namespace math::dialect::declared {
#include PADDLE_FAMILY_SOURCE
}  // namespace math::dialect::declared
#pragma pop_macro("present")
#pragma pop_macro("KERNEL")

namespace math::kernels {
PADDLE_FAMILY_KERNELS(PADDLE_KERNEL_HANDLE)
}  // namespace math::kernels

#undef PADDLE_FAMILY_SOURCE
#undef PADDLE_FAMILY_KERNELS
