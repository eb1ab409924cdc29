#pragma once

#include "trainer/options.h"

namespace trainer {

// `paddle predict`, `paddle recommend` and `paddle embeddings`.
void runServingJob(const Options& options);

}  // namespace trainer
