#pragma once

#include <cstdint>
#include <vector>

#include "gserver/engine/layout.h"
#include "math/recorder.h"

// What can be told from the operations of one pass, forward or backward, over a loop's body.
namespace gserver {

enum class Place : uint8_t { kBefore, kInLoop, kAfter };

// The extent of a view that is all rows of one of the body's arrays, or else Extent::kNone.
Extent extentOfRows(const Layout& body, const math::View& view);

// Where each operation is to run. Row-wise products that no memory feeds, or that feed none, leave
// the loop and cover all steps at once, and so do the kernels that must go with them. Where that
// changes the order of a sum's terms, it also changes which one assigns.
std::vector<Place> hoist(const Layout& body, std::vector<math::Recorded>& operations);

// These two take all that runs in the loop. See math::Loop.
std::vector<int> steadyProducts(const Layout& body, const std::vector<math::Recorded>& operations);
bool rowsAreIndependent(const Layout& body, const std::vector<math::Recorded>& operations);

}  // namespace gserver
