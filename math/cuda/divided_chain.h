#pragma once

#include <span>
#include <string>
#include <vector>

#include "math/cuda/division.h"
#include "math/operation.h"

namespace math::cuda {

struct DividedChain {
  std::vector<KernelCall> calls;
  std::vector<Division> divisions;
  unsigned firstBlock;
  unsigned endBlock;
};

// The chains of one launch, with their blocks in turn.
std::vector<DividedChain> divideChains(std::span<const Chain> chains, bool allowsWide);

std::string describeChains(std::span<const Chain> chains);

}  // namespace math::cuda
