#pragma once

#include "trainer/options.h"

namespace trainer {

void runTrainJob(const Options& options);
void runTestJob(const Options& options);
void runCheckgradJob(const Options& options);
void runTimeJob(const Options& options);
void runMergeJob(const Options& options);

}  // namespace trainer
