#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace gserver {

// For bytes, such as paths and pickles, that must pass through JSON or --config_args.
inline std::string hexOf(std::string_view bytes) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  return fmt::format("{:02x}", fmt::join(start, start + bytes.size(), ""));
}

}  // namespace gserver
