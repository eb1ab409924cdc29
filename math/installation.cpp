#include "math/installation.h"

namespace math {

std::filesystem::path resourceDirectory() {
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const auto inBuildTree = programs / "lib/paddle";
  return std::filesystem::is_directory(inBuildTree) ? inBuildTree
                                                    : programs.parent_path() / "lib/paddle";
}

}  // namespace math
