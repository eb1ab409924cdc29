#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gserver/data/data_provider.h"
#include "gserver/data/sample_table.h"

namespace gserver {

// How many samples a source should prepare at a time, while training runs.
struct ReadAhead {
  int64_t least = 1;
  int64_t most = std::numeric_limits<int64_t>::max();
  bool takesAll = false;  // the rest of the pass will be read at once
};

// A stream of checked samples, which can be read again from its start.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  virtual void limitIds(const std::vector<IdLimit>& limits) = 0;

  // With a seed, each sample comes from a file chosen at random; without, files come in order.
  virtual void start(std::optional<uint64_t> mixingSeed) = 0;

  // Appends some samples, or none. Returns false if no more will follow.
  virtual bool read(SampleTable& table, ReadAhead ahead) = 0;
};

// Throws an Error unless a batch can have this size.
void requireBatchSize(int64_t batchSize);

}  // namespace gserver
