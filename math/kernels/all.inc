// The base family of kernels. Each is written once, in the subset of C that Highway, CUDA and
// OpenCL all compile.
//
// A kernel handles one row: `KERNEL name(Work w, outputs..., inputs..., numbers...)`.
// Inside EACH_COLUMN(c), a `Real` is a vector of neighbouring columns on the CPU and one float on
// a GPU. Branch only on `int` and `float`; use `choose` for a Real. Lanes past the row's end hold
// rubbish, so pass a Real through `inRow` before it enters a reduction.
//
// A dialect (scalar.inc, cpu/vector_dialect-inl.h) supplies Real, Column, load, store and the
// elementary functions. List each kernel in its family's table.h.
// clang-format off
#include "math/kernels/formulas.inc"
#include "math/kernels/elementwise.inc"
#include "math/kernels/activations.inc"
#include "math/kernels/reductions.inc"
#include "math/kernels/costs.inc"
#include "math/kernels/indexing.inc"
#include "math/kernels/sequences.inc"
#include "math/kernels/optimizers.inc"
// clang-format on
