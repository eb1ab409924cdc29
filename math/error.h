#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace math {

// A failure that is shown to the user once, as it stands: what went wrong, where, and what to do.
// Thrown as such, it blames the input: a flag, a config, data or a model file.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The machine is to blame: a device, a driver, memory or a disk.
class MachineError : public Error {
 public:
  using Error::Error;
};

}  // namespace math
