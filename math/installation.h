#pragma once

#include <filesystem>

namespace math {

// The folder that holds the GPU plug-ins and, under python/, the `paddle` package. It is found
// from the running program, so an installation can be moved: lib/paddle beside the program in a
// build tree, ../lib/paddle once installed.
std::filesystem::path resourceDirectory();

}  // namespace math
