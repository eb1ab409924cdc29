// The kernels of the core layers and costs. See ../all.inc.
// clang-format off
#include "math/kernels/core/elements.inc"
// clang-format on
