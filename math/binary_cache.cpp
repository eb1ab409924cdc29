#include "math/binary_cache.h"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace math {
namespace {

namespace fs = std::filesystem;

std::string digestOf(std::string_view bytes) {
  return fmt::format("{:016x}", XXH64(bytes.data(), bytes.size(), 0));
}

}  // namespace

fs::path userCacheFolder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  fs::path folder = cache != nullptr ? cache : "";
  if (!folder.is_absolute()) folder = fs::path(home != nullptr ? home : "") / ".cache";
  return folder.is_absolute() ? folder / "paddle_trainer" : fs::path();
}

CachedBinary::CachedBinary(std::string_view backEnd, std::string_view key) {
  if (const fs::path folder = userCacheFolder(); !folder.empty()) {
    file_ = folder / backEnd / digestOf(key);
  }
}

// A file is a line with a checksum and then the binary. Drivers do not survive a damaged one.
std::string CachedBinary::load() const {
  std::ifstream file(file_, std::ios::binary);
  std::string checksum;
  std::ostringstream binary;
  if (!std::getline(file, checksum) || !(binary << file.rdbuf())) return {};
  return digestOf(binary.view()) == checksum ? binary.str() : "";
}

void CachedBinary::save(std::string_view binary) const {
  std::error_code failure;
  fs::create_directories(file_.parent_path(), failure);
  if (failure) return;
  const fs::path draft = fmt::format("{}.{}", file_.string(), gettid());
  std::ofstream file(draft, std::ios::binary);
  file << digestOf(binary) << '\n' << binary;
  file.close();
  if (file) fs::rename(draft, file_, failure);
  fs::remove(draft, failure);
}

}  // namespace math
