#pragma once

#include <optional>
#include <string>

#include "math/discovery/cuda_facts.h"

namespace math {

// Reads the description that the build wrote beside the plug-in; nothing if there is no plug-in.
std::optional<CudaBuild> readCudaBuild();

// Loads the libraries that the plug-in needs: only from `cudaDir` if it is given, else from the
// first complete installation, else through the system's loader.
CudaLibraries loadCudaLibraries(const CudaBuild& build, const std::string& cudaDir);

// cuDNN's file in or below a folder, or an empty string.
std::string findCudnn(const std::string& root);
// Loads cuDNN from `cudnnDir` if it is given, else from near CUDA or the usual places.
LibraryFacts loadCudnn(const CudaBuild& build, const std::string& cudaDir,
                       const std::string& cudnnDir);
// Lets the plug-in use that cuDNN, if all its parts are there. It loads only the small library
// that forwards to them, so a network without convolution pays nothing.
bool offerCudnn(const CudaBuild& build, const std::string& cudaDir, const std::string& cudnnDir);

// Lets the plug-in use the NCCL that is beside CUDA, or that the system's loader finds, if any.
void offerNccl(const CudaBuild& build, const std::string& cudaDir);

}  // namespace math
