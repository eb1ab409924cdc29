#pragma once

#include <string>

namespace trainer {

const char* helpText();
std::string versionText();

}  // namespace trainer
