#pragma once

#include <span>
#include <vector>

#include "gserver/data/sample_layout.h"

namespace gserver {

// Samples held as columns: a pool, or a whole cached pass.
class SampleTable {
 public:
  explicit SampleTable(SampleLayout layout);

  const SampleLayout& layout() const { return layout_; }
  size_t size() const { return columns_.front().samples(); }
  Words run(const StoredSlot& slot, size_t sample) const { return columns_[slot.column][sample]; }
  int64_t weight(size_t sample) const { return layout_.weighted ? columns_.back()[sample][0] : 1; }

  // `chunk` holds one column after another. One whose width varies begins with each sample's size
  // in bytes; those are overwritten.
  void append(std::span<Word> chunk, size_t samples);

  // Of the samples from `first` on, keeps only `kept`, which ascend, and closes the gaps.
  void keep(size_t first, std::span<const SampleNumber> kept);
  void clear() { keep(0, {}); }

  // Fills the first slots of `batch`. Several threads may call it at once.
  void gather(std::span<const SampleNumber> samples, Batch& batch) const;

 private:
  SampleLayout layout_;
  std::vector<Column> columns_;
  std::vector<std::vector<int>> slotsOfColumn_;
};

}  // namespace gserver
