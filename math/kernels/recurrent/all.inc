// The kernels of recurrent layers and groups. See ../all.inc.
// clang-format off
#include "math/kernels/recurrent/steps.inc"
#include "math/kernels/recurrent/cells.inc"
#include "math/kernels/recurrent/search.inc"
// clang-format on
