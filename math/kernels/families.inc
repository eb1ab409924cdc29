// The kernels of every family.
// clang-format off
#include "math/kernels/all.inc"
#include "math/kernels/core/all.inc"
#include "math/kernels/evaluators/all.inc"
#include "math/kernels/image/all.inc"
#include "math/kernels/recommender/all.inc"
#include "math/kernels/recurrent/all.inc"
#include "math/kernels/retrieval/all.inc"
#include "math/kernels/sequence/all.inc"
#include "math/kernels/totals/all.inc"
// clang-format on
