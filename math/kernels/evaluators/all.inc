// The kernels of the evaluators. See ../all.inc.
// clang-format off
// clang-format on
