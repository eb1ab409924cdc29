// The kernels that search a catalogue. See ../all.inc.
#include "math/kernels/retrieval/best_scores.inc"
