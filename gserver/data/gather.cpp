#include "gserver/data/gather.h"

#include <algorithm>
#include <array>
#include <limits>

#include "math/error.h"

namespace gserver {
namespace {

using Samples = std::span<const SampleNumber>;

constexpr size_t kAhead = 16;  // samples between a prefetch and its use
constexpr size_t kLineWords = 16;
constexpr size_t kMostPrefetchedWords = 8 * kLineWords;  // the hardware follows longer runs
constexpr size_t kBlockWords = 8;
static_assert(kBlockWords * sizeof(Word) <= Pages::kSlackBytes);

[[gnu::always_inline]] inline void prefetch(Words run) {
  const size_t words = std::min(run.size(), kMostPrefetchedWords);
  for (size_t i = 0; i + 1 < words; i += kLineWords) __builtin_prefetch(run.data() + i);
  __builtin_prefetch(run.data() + std::max<size_t>(words, 1) - 1);
}

// Copies a run to `to`. Whole blocks spare short runs a call and a mispredicted length; what they
// write past the run, the next run overwrites.
template <class T>
[[gnu::always_inline]] inline void copyRun(Words run, T* to, const T* end) {
  if (run.size() <= kMostPrefetchedWords &&
      std::cmp_less_equal(run.size() + kBlockWords, end - to)) {
    size_t i = 0;
    do {
      std::memcpy(to + i, run.data() + i, kBlockWords * sizeof(Word));
      i += kBlockWords;
    } while (i < run.size());
  } else if (!run.empty()) {
    std::memcpy(to, run.data(), run.size_bytes());
  }
}

template <class Visit>
void forEachRun(const Column& column, Samples samples, const Visit& visit) {
  for (size_t i = 0; i < std::min(kAhead, samples.size()); ++i) prefetch(column[samples[i]]);
  for (size_t i = 0; i < samples.size(); ++i) {
    if (i + kAhead < samples.size()) prefetch(column[samples[i + kAhead]]);
    visit(column[samples[i]]);
  }
}

template <class T>
void concatenate(const Column& column, Samples samples, std::vector<T>& out) {
  T* to = out.data();
  const T* end = to + out.size();
  forEachRun(column, samples, [&](Words run) {
    copyRun(run, to, end);
    to += run.size();
  });
}

// Copies words [offset, offset + width) of each run to the rows of `out` from `firstRow` on.
template <class T>
void copyField(std::span<const Word* const> runs, size_t offset, size_t width, size_t firstRow,
               std::vector<T>& out) {
  T* to = out.data() + firstRow * width;
  if (width == 1) {
#pragma GCC unroll 8
    for (const Word* run : runs) *to++ = std::bit_cast<T>(run[offset]);
    return;
  }
  const T* end = out.data() + out.size();
  for (const Word* run : runs) {
    copyRun({run + offset, width}, to, end);
    to += width;
  }
}

// Writes where each sample begins, counted in the slot's units, and returns the total.
size_t countUnits(const Column& column, Samples samples, const StoredSlot& slot,
                  std::vector<int32_t>& starts) {
  const size_t unit = slot.unit();
  starts.resize(samples.size() + 1);
  starts[0] = 0;
  size_t total = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    const size_t words = column[samples[i]].size();
    total += unit == 1 ? words : words / unit;
    starts[i + 1] = static_cast<int32_t>(total);
  }
  return total;
}

void requireInt32(size_t count, const StoredSlot& slot) {
  constexpr size_t kMost = std::numeric_limits<int32_t>::max();
  if (count <= kMost) return;
  throw math::Error(
      "a batch has {} rows or entries in slot \"{}\", and the limit is {}; lower batch_size", count,
      slot.name, kMost);
}

void appendStep(Words step, SlotKind kind, BatchSlot& out) {
  if (kind == SlotKind::kDense) {
    const size_t filled = out.values.size();
    out.values.resize(filled + step.size());
    std::memcpy(out.values.data() + filled, step.data(), step.size_bytes());
  } else if (kind == SlotKind::kSparseFloat) {
    for (size_t i = 0; i < step.size(); i += 2) {
      out.ids.push_back(step[i]);
      out.values.push_back(asFloat(step[i + 1]));
    }
  } else {
    out.ids.insert(out.ids.end(), step.begin(), step.end());
  }
}

// Nested slots and sparse sequences, whose runs have counts inside them.
void gatherStepByStep(const Column& column, Samples samples, const StoredSlot& slot,
                      BatchSlot& out) {
  size_t words = 0;  // no fewer than the rows, the entries or the sub-sequences
  for (const SampleNumber sample : samples) words += column[sample].size();
  requireInt32(words, slot);

  const bool isNested = slot.type.level == SequenceLevel::kNested;
  const auto closeSample = [&] {
    out.starts.push_back(out.rows);
    if (isNested) out.firstSubs.push_back(static_cast<int32_t>(out.subStarts.size()));
  };
  const auto closeStep = [&] {
    if (slot.type.isSparse()) out.entryStarts.push_back(static_cast<int32_t>(out.ids.size()));
  };
  out.rows = 0;
  out.values.clear();
  for (auto* part : {&out.ids, &out.entryStarts, &out.starts, &out.subStarts, &out.firstSubs}) {
    part->clear();
  }
  closeSample();
  closeStep();
  forEachRun(column, samples, [&](Words run) {
    slot.forEachStep(
        run, [&] { out.subStarts.push_back(out.rows); },
        [&](Words step) {
          appendStep(step, slot.type.kind, out);
          closeStep();
          ++out.rows;
        });
    closeSample();
  });
  if (isNested) out.subStarts.push_back(out.rows);
}

void splitPairs(const Column& column, Samples samples, BatchSlot& out) {
  int32_t* id = out.ids.data();
  float* value = out.values.data();
  forEachRun(column, samples, [&](Words run) {
    for (size_t i = 0; i < run.size(); i += 2) {
      *id++ = run[i];
      *value++ = asFloat(run[i + 1]);
    }
  });
}

}  // namespace

void gatherFixed(const Column& column, Samples samples, std::span<const StoredSlot> slots,
                 std::span<const int> chosen, Batch& batch) {
  const auto withOutput = [&](int slot, const auto& use) {
    BatchSlot& out = batch.slots[slot];
    slots[slot].type.kind == SlotKind::kDense ? use(out.values) : use(out.ids);
  };
  for (const int slot : chosen) {
    batch.slots[slot].rows = static_cast<int32_t>(samples.size());
    withOutput(slot, [&](auto& out) { out.resize(samples.size() * slots[slot].unit()); });
  }

  // A tile of samples is dealt out to the slots while the next is fetched.
  std::array<const Word*, kAhead> runs{};
  size_t first = 0;
  size_t count = 0;
  forEachRun(column, samples, [&](Words run) {
    runs[count++] = run.data();
    if (count < runs.size() && first + count < samples.size()) return;
    for (const int slot : chosen) {
      withOutput(slot, [&](auto& out) {
        copyField({runs.data(), count}, slots[slot].offset, slots[slot].unit(), first, out);
      });
    }
    first += std::exchange(count, 0);
  });
}

void gatherVarying(const Column& column, Samples samples, const StoredSlot& slot, BatchSlot& out) {
  const bool isSparse = slot.type.isSparse();
  if (slot.type.level != (isSparse ? SequenceLevel::kPlain : SequenceLevel::kSequence)) {
    return gatherStepByStep(column, samples, slot, out);
  }
  const size_t units = countUnits(column, samples, slot, isSparse ? out.entryStarts : out.starts);
  requireInt32(units, slot);
  out.rows = static_cast<int32_t>(isSparse ? samples.size() : units);
  if (slot.type.kind == SlotKind::kDense) {
    out.values.resize(units * slot.type.dim);
    return concatenate(column, samples, out.values);
  }
  out.ids.resize(units);
  if (slot.type.kind != SlotKind::kSparseFloat) return concatenate(column, samples, out.ids);
  out.values.resize(units);
  splitPairs(column, samples, out);
}

}  // namespace gserver
