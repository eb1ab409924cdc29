// The kernels of the image layers. See ../all.inc.
// A row is one image, laid out as [channels][height][width]; a channel's pixels are its plane.
// clang-format off
#include "math/kernels/image/places.inc"
#include "math/kernels/image/channels.inc"
#include "math/kernels/image/batch_norm.inc"
#include "math/kernels/image/pooling.inc"
#include "math/kernels/image/patches.inc"
#include "math/kernels/image/rearranging.inc"
#include "math/kernels/image/resampling.inc"
// clang-format on
