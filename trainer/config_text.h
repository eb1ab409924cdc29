#pragma once

#include <string>

#include "proto/TrainerConfig.pb.h"

namespace trainer {

// Parses protobuf text, which may leave out whatever can be inferred. An Error gives `origin`,
// the line and the column.
paddle::TrainerConfig parseConfigText(const std::string& text, const std::string& origin);

// Fills in the types, the algorithm, and the lists of inputs and outputs, where they are absent.
paddle::TrainerConfig withTrivialFields(paddle::TrainerConfig config);

}  // namespace trainer
