// The kernels of the core layers and costs. See ../all.inc.
// clang-format off
// clang-format on
