#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace math {

// Ours within XDG_CACHE_HOME or ~/.cache. It may not exist yet, and is empty if neither is set.
std::filesystem::path userCacheFolder();

// One compiled kernel in the user's cache folder. A cache that is missing, unwritable or damaged
// costs only the time to compile.
class CachedBinary {
 public:
  // `key` is everything that the binary depends on.
  CachedBinary(std::string_view backEnd, std::string_view key);

  // Empty if there is none.
  std::string load() const;
  void save(std::string_view binary) const;

 private:
  std::filesystem::path file_;  // empty if the user has no cache folder
};

}  // namespace math
