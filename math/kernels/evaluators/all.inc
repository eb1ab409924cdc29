// The kernels of the evaluators. See ../all.inc.
// clang-format off
#include "math/kernels/evaluators/terms.inc"
// clang-format on
