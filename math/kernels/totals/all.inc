// The kernels that add up rows by id without sorting. See ../all.inc.
#include "math/kernels/totals/row_totals.inc"
