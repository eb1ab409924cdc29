// The kernels of the sequence layers. See ../all.inc.
// clang-format off
// clang-format on
