#include "math/discovery/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace math {

SharedLibrary::SharedLibrary(const std::string& nameOrPath)
    : handle_(dlopen(nameOrPath.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) error_ = dlerror();
}

std::string SharedLibrary::file() const {
  const link_map* map = nullptr;
  if (handle_ == nullptr || dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return {};
  std::error_code error;
  const auto resolved = std::filesystem::canonical(map->l_name, error);
  return error ? map->l_name : resolved.string();
}

void* SharedLibrary::address(const char* name) const {
  return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

}  // namespace math
