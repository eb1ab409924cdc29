#include "gserver/data/sample_table.h"

#include <limits>

#include "gserver/data/gather.h"
#include "math/error.h"

namespace gserver {

SampleTable::SampleTable(SampleLayout layout)
    : layout_(std::move(layout)),
      columns_(layout_.columnWidths.size()),
      slotsOfColumn_(columns_.size()) {
  for (int slot = 0; slot < std::ssize(layout_.slots); ++slot) {
    slotsOfColumn_.at(layout_.slots[slot].column).push_back(slot);
  }
}

void SampleTable::append(std::span<Word> chunk, size_t samples) {
  constexpr size_t kMostSamples = std::numeric_limits<SampleNumber>::max();
  if (size() + samples > kMostSamples) {
    throw math::Error("cannot hold over {} samples; give the provider a pool_size and no cache",
                      kMostSamples);
  }
  const auto take = [&](size_t words) {
    if (words > chunk.size()) throw math::Error("a chunk of samples arrived incomplete");
    return std::exchange(chunk, chunk.subspan(words)).first(words);
  };
  for (size_t column = 0; column < columns_.size(); ++column) {
    const int64_t width = layout_.columnWidths[column];
    if (width != SampleLayout::kVaries) {
      columns_[column].append(take(samples * width), samples);
      continue;
    }
    const std::span<Word> lengths = take(samples);
    size_t words = 0;
    for (Word& length : lengths) {
      length /= Word{sizeof(Word)};
      words += length;
    }
    columns_[column].append(take(words), lengths);
  }
}

void SampleTable::keep(size_t first, std::span<const SampleNumber> kept) {
  for (Column& column : columns_) column.keep(first, kept);
}

void SampleTable::gather(std::span<const SampleNumber> samples, Batch& batch) const {
  for (size_t column = 0; column < columns_.size(); ++column) {
    const std::vector<int>& slots = slotsOfColumn_[column];
    if (slots.empty()) continue;
    const StoredSlot& first = layout_.slots[slots.front()];
    if (first.hasFixedWidth()) {
      gatherFixed(columns_[column], samples, layout_.slots, slots, batch);
    } else {
      gatherVarying(columns_[column], samples, first, batch.slots[slots.front()]);
    }
  }
}

}  // namespace gserver
