#pragma once

#include "proto/TrainerConfig.pb.h"
#include "trainer/file.h"

namespace trainer {

// A model may come from anyone, and its stored config names a Python provider, pickled arguments
// and files to write. Says how using it could run the model's code or harm files; null if it could
// not.
const char* riskOfRunning(const paddle::TrainerConfig& config, const Path& model);

}  // namespace trainer
