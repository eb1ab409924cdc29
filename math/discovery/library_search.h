#pragma once

#include <string>
#include <vector>

#include "math/discovery/cuda_facts.h"

// Where NVIDIA's libraries may be. Nothing here loads one.
namespace math {

using Folders = std::vector<std::string>;

// The existing paths that match shell patterns below `root`, the highest version first.
std::vector<std::string> matchingPaths(const std::string& root,
                                       const std::vector<std::string>& patterns);

// The library folders of a toolkit, an environment, a site-packages folder or a library folder.
Folders libraryFoldersUnder(const std::string& root, int cudaMajor);

// The folders of each installation that the environment or custom suggests, best first.
std::vector<Folders> usualInstallations(const CudaBuild& build);

// The first file of that name in the folders, or an empty string.
std::string findFile(const Folders& folders, const std::string& name);

}  // namespace math
