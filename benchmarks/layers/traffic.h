#pragma once

#include <vector>

#include "math/operation.h"

namespace benchmarks {

using Operations = std::vector<math::Operation>;

// The bytes that a part of a step cannot avoid: what it reads that other layers or the host made,
// and what it writes that they read. Its scratch memory does not count.
double leastBytes(const Operations& part, const Operations& ofOtherLayers);

// The multiplications and additions of its dense products and convolutions.
double productArithmetic(const Operations& part);

}  // namespace benchmarks
