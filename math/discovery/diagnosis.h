#pragma once

#include <optional>
#include <string>
#include <vector>

#include "math/device.h"
#include "math/discovery/cuda_facts.h"
#include "math/discovery/problem.h"

// The rules by which a GPU is judged. They read nothing but their arguments. Each assumes that
// those declared before it found nothing, so the costlier facts need not be gathered in vain.
namespace math {

std::optional<Problem> diagnoseDriver(const DriverFacts& driver);
std::optional<Problem> diagnoseGpuId(int gpuId, const std::vector<std::string>& devices,
                                     const std::optional<std::string>& visibleDevices);
std::optional<Problem> diagnoseDriverRelease(const CudaBuild& build, Version driver);
std::optional<Problem> diagnoseLibraries(const CudaBuild& build, const CudaLibraries& libraries);
std::optional<Problem> diagnoseCard(const CudaBuild& build, Version driver, Version runtime,
                                    const Card& card, Precision precision);
std::optional<Problem> diagnoseContext(const Card& card, const ContextFacts& context);

// Such as "native code for 8.0, 9.0; PTX for 9.0".
std::string describeArchitectures(const CudaBuild& build);

}  // namespace math
