// The kernels of the sequence layers. See ../all.inc.
// clang-format off
#include "math/kernels/sequence/spans.inc"
#include "math/kernels/sequence/neighbours.inc"
#include "math/kernels/sequence/structure.inc"
#include "math/kernels/sequence/rearranging.inc"
#include "math/kernels/sequence/crf.inc"
#include "math/kernels/sequence/ctc.inc"
// clang-format on
