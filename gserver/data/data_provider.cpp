#include "gserver/data/data_provider.h"

namespace gserver {
namespace {

struct Range {
  int64_t first;
  int64_t end;
};

template <class Value>
void keepValues(std::vector<Value>& values, Range range) {
  if (values.empty()) return;
  values.resize(range.end);
  values.erase(values.begin(), values.begin() + range.first);
}

// Keeps the starts of some items, counted from the first. Returns what those items cover.
Range keepStarts(std::vector<int32_t>& starts, Range items) {
  const Range covered{starts[items.first], starts[items.end]};
  keepValues(starts, {items.first, items.end + 1});
  for (int32_t& start : starts) start -= static_cast<int32_t>(covered.first);
  return covered;
}

void keepSamples(BatchSlot& slot, const SlotType& type, Range samples) {
  const Range rows =
      type.level == SequenceLevel::kPlain ? samples : keepStarts(slot.starts, samples);
  if (type.level == SequenceLevel::kNested) {
    keepStarts(slot.subStarts, keepStarts(slot.firstSubs, samples));
  }
  slot.rows = static_cast<int32_t>(rows.end - rows.first);
  const int64_t width = type.kind == SlotKind::kDense ? type.dim : 1;
  const Range entries = type.isSparse() ? keepStarts(slot.entryStarts, rows)
                                        : Range{rows.first * width, rows.end * width};
  keepValues(slot.values, entries);
  keepValues(slot.ids, entries);
}

}  // namespace

void DataProvider::assembleShare(int drawn, Share share, Batch& batch) const {
  assemble(drawn, batch);
  share.count(batch.samples, batch);
  if (share.ranks == 1) return;
  for (size_t slot = 0; slot < slotTypes().size(); ++slot) {
    keepSamples(batch.slots[slot], slotTypes()[slot],
                {batch.firstSample, batch.firstSample + batch.samples});
  }
}

}  // namespace gserver
