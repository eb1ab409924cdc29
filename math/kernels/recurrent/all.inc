// The kernels of recurrent layers and groups. See ../all.inc.
// clang-format off
// clang-format on
