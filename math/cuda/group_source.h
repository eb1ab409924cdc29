#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "math/cuda/divided_chain.h"

namespace math::cuda {

inline constexpr const char* kEntryName = "runGroup";
// A launch's parameters may take 4 KiB.
inline constexpr size_t kMostArguments = 512;

// A kernel written for one group of chains. Widths, strides, constants and absent operands are in
// its text. Addresses and row counts are arguments, so that it serves any capacities.
struct GroupSource {
  struct Argument {
    const Buffer* buffer;  // if set, `value` is an offset in it
    int64_t value;
  };

  std::string text;
  std::vector<Argument> arguments;  // each is passed as 8 bytes
};

GroupSource writeGroupSource(const std::vector<DividedChain>& chains);

}  // namespace math::cuda
