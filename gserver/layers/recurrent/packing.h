#pragma once

#include <string>

#include "gserver/engine/layer_stack.h"
#include "gserver/network_parts.h"

// Only the device knows how long a generated sequence is. So each is given the greatest length, and
// the padding is removed afterwards.
namespace gserver {

struct Padded {
  Signal* rows;
  Signal* marks;  // ids in the same rows, negative in the padding; null if there is none
};

// Which of the padded sub-sequences are results, if a sample may have several.
struct ResultList {
  const Signal* scores;  // one row for each
  Table places;          // each one's padded sub-sequence
  Table firstResults;    // each sample's
};

// Returns the signal without its padding. `results` may be null.
Signal& addPacking(NetworkParts& network, LayerStack& stack, const std::string& origin,
                   const Padded& padded, const ResultList* results);

}  // namespace gserver
