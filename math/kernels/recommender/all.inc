// The kernels of the recommender layers. See ../all.inc.
// clang-format off
#include "math/kernels/recommender/interactions.inc"
#include "math/kernels/recommender/attention.inc"
#include "math/kernels/recommender/logit_costs.inc"
#include "math/kernels/recommender/table_optimizers.inc"
// clang-format on
