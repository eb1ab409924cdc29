// The kernels of the recommender layers. See ../all.inc.
// clang-format off
// clang-format on
