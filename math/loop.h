#pragma once

#include <memory>
#include <vector>

#include "math/device.h"
#include "math/operation.h"

namespace math {

// A program within a program. Its body is replayed for each time step, just as the outer program
// is for each batch: on fixed memory, with a feed of its own.
struct Loop {
  std::vector<Wave> body;
  Feed feed;  // its size divides that of every feed around it, and the offset of `feeds`
  // Within the outer feed: a live row for each step, in running order.
  View feeds;
  // The last feed is repeated until there have been this many steps.
  int64_t leastSteps = 0;
  // If present, a word that the body clears when further steps would change nothing.
  View goesOn = {};
  // If present, the shape of the rows over which all of the body works. No row depends on another,
  // at any step.
  View independentRows = {};
  // The products whose right factor the body never changes, by their `id`.
  std::vector<int> steadyProducts = {};
};

// Null unless the chain is a loop.
inline const Loop* loopOf(const Chain& chain) {
  const auto* loop = std::get_if<std::shared_ptr<const Loop>>(&chain.front().work);
  return loop != nullptr ? loop->get() : nullptr;
}

// Device::compile for waves that may hold loops and exchanges. A back end sees only the pieces
// between exchanges; a GPU's, only those between loops too, and their bodies.
std::unique_ptr<Program> compileWithLoops(Device& device, std::vector<Wave> waves, Feed feed);

}  // namespace math
