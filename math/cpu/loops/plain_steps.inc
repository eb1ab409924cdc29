// The usual optimisers' kernels with their rarely used operands fixed as absent. The compiler then
// drops the tests for them, which outweigh the arithmetic.
#include "math/kernels/recommender/table_optimizers.inc"

#define PLAIN_STEPS(name, ownVelocity)                                                             \
  KERNEL name##Sweep(UPDATE_PARAMETERS) {                                                          \
    name##Step(w, value, ownVelocity, first, second, {}, gradient, {}, {}, {}, {}, {}, {}, clock,  \
               rateFactor, laterFactor, momentum, l2, 0, rho, rho2, epsilon);                      \
  }                                                                                                \
  KERNEL name##Rows(UPDATE_PARAMETERS) {                                                           \
    if (!present(starts) || !present(indices) || !present(rowIds)) __builtin_unreachable();        \
    name##Step(w, value, ownVelocity, first, second, {}, gradient, starts, indices, {}, rowIds,    \
               {}, {}, clock, rateFactor, laterFactor, momentum, l2, 0, rho, rho2, epsilon);       \
  }                                                                                                \
  KERNEL name##Runs(UPDATE_PARAMETERS) {                                                           \
    if (!present(starts) || !present(rowIds)) __builtin_unreachable();                             \
    name##Step(w, value, ownVelocity, first, second, {}, gradient, starts, {}, {}, rowIds, {}, {}, \
               clock, rateFactor, laterFactor, momentum, l2, 0, rho, rho2, epsilon);               \
  }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
PLAIN_STEPS(momentum, velocity)
PLAIN_STEPS(adagrad, OutAny{})
PLAIN_STEPS(adam, OutAny{})
PLAIN_STEPS(rowwiseAdagrad, OutAny{})
#pragma GCC diagnostic pop
#undef PLAIN_STEPS
