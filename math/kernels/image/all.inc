// The kernels of the image layers. See ../all.inc.
// clang-format off
// clang-format on
