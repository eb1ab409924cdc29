#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gserver/gradient_machine.h"
#include "trainer/options.h"

// The flags that log what happens within a training step.
namespace trainer {

gserver::InspectionOptions inspectionFor(const StatisticsOptions& options);

// The log lines that are due after this batch of a pass. If any could be, it waits for the batch.
std::vector<std::string> statisticsLines(gserver::GradientMachine& machine,
                                         const StatisticsOptions& options, int64_t batch);

}  // namespace trainer
