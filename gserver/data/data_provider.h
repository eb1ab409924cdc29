#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "gserver/data/batch.h"

namespace gserver {

// The ids that the network can take from an index slot, whatever range the slot declares.
struct IdLimit {
  int64_t end = std::numeric_limits<int32_t>::max();  // ids lie below it
  bool allowsNone = false;                            // -1 is valid, and means "no id"
};

// A source of batches. Slot i feeds the model's i-th input layer. Every value in a batch has been
// checked: numbers are finite, widths are right, and ids and sparse indices are in range.
class DataProvider {
 public:
  virtual ~DataProvider() = default;

  virtual const std::vector<SlotType>& slotTypes() const = 0;

  // One limit for each slot, given before the first pass.
  virtual void limitIds(std::vector<IdLimit> limits) = 0;

  // Begins a pass, abandoning any that is under way. The same seed gives the same batches,
  // however many are drawn at a time, and whether or not they come from a cache.
  virtual void startPass(int64_t batchSize, uint64_t shuffleSeed) = 0;

  // Chooses the samples of the next 1 to `most` batches and returns how many; 0 ends the pass.
  virtual int draw(int most) = 0;

  // Copies out one of the batches of the latest draw. Several threads may call it at once.
  virtual void assemble(int drawn, Batch& batch) const = 0;
  // The same for one rank's share. All ranks must start the same passes and make the same draws.
  virtual void assembleShare(int drawn, Share share, Batch& batch) const;

  // The total weight of this pass, once it is known.
  virtual std::optional<int64_t> passWeight() const = 0;
};

}  // namespace gserver
