#pragma once

#include <map>
#include <string>

#include "trainer/options.h"

namespace trainer {

// The flags that a script gives to `paddle.init`. They follow the command line's rules, and one
// that a script cannot use is refused.
Options parseScriptFlags(const std::map<std::string, std::string>& flags);

}  // namespace trainer
