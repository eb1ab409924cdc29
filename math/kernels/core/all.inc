// The kernels of the core layers and costs. See ../all.inc.
// clang-format off
#include "math/kernels/core/elements.inc"
#include "math/kernels/core/moves.inc"
#include "math/kernels/core/blocks.inc"
#include "math/kernels/core/rows.inc"
#include "math/kernels/core/costs.inc"
#include "math/kernels/core/lists.inc"
// clang-format on
