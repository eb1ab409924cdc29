#pragma once

#include <string>

namespace math {

// A library loaded at run time. It is never unloaded: drivers leave threads and exit handlers.
// Libraries that are loaded later and need its soname get this copy.
class SharedLibrary {
 public:
  // A name without a slash is looked up by the system's loader.
  explicit SharedLibrary(const std::string& nameOrPath);

  explicit operator bool() const { return handle_ != nullptr; }
  const std::string& error() const { return error_; }
  // The file that was loaded, with links resolved.
  std::string file() const;

  // Calls a C function that returns a status. A missing one gives kMissingFunction.
  static constexpr int kMissingFunction = -1;
  template <class... Args>
  int call(const char* name, Args... args) const {
    auto* function = find<int(Args...)>(name);
    return function != nullptr ? function(args...) : kMissingFunction;
  }

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  void* address(const char* name) const;

  void* handle_;
  std::string error_;
};

}  // namespace math
