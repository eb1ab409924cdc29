#pragma once

#include <string>

#include "proto/TrainerConfig.pb.h"

namespace trainer {

// Parses protobuf text, which may leave out whatever can be inferred. An Error gives `origin`,
// the line and the column.
paddle::TrainerConfig parseConfigText(const std::string& text, const std::string& origin);

}  // namespace trainer
