#pragma once

#include "proto/DataConfig.pb.h"
#include "trainer/file.h"

namespace trainer {

// A model folder may come from anyone, and its stored config names a Python provider and pickled
// arguments. Says how opening that source could run code that came with the folder; null if it
// could not.
const char* wayToRunCode(const paddle::DataConfig& source, const Path& modelFolder);

}  // namespace trainer
