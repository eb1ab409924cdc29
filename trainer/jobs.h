#pragma once

#include "trainer/options.h"

namespace trainer {

void runTrainJob(const Options& options);
void runTestJob(const Options& options);

}  // namespace trainer
