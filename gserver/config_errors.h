#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "math/error.h"

namespace gserver {

// The entry with this `name`, or an Error that lists the valid ones.
template <class Entries>
const auto& findByName(const Entries& entries, std::string_view name, std::string_view what) {
  std::vector<std::string_view> names;
  for (const auto& entry : entries) {
    if (entry.name == name) return entry;
    names.push_back(entry.name);
  }
  std::ranges::sort(names);
  throw math::Error("{} \"{}\" is not available; the choices are {}", what, name,
                    fmt::join(names, ", "));
}

// Runs `build`, and puts `place` before the message of any Error from it.
template <class Build>
decltype(auto) within(std::string_view place, const Build& build) {
  try {
    return build();
  } catch (const math::MachineError&) {
    throw;
  } catch (const math::Error& error) {
    throw math::Error("{}: {}", place, error.what());
  }
}

}  // namespace gserver
