#pragma once

#include <fmt/format.h>

#include "tests/gserver/gradient_check.h"

namespace tests {

inline std::string layer(const std::string& name, const std::string& type,
                         const std::string& fields) {
  return fmt::format(R"( layers {{ name: "{}" type: "{}" {} }} )", name, type, fields);
}

}  // namespace tests
