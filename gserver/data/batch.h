#pragma once

#include <cstdint>
#include <vector>

namespace gserver {

// The numbers are those of the Python provider's DataType and SequenceType.
enum class SlotKind { kDense = 0, kSparseBinary = 1, kSparseFloat = 2, kIndex = 3 };
enum class SequenceLevel { kPlain = 0, kSequence = 1, kNested = 2 };

struct SlotType {
  SlotKind kind = SlotKind::kDense;
  int64_t dim = 0;  // the width, or the number of possible ids
  SequenceLevel level = SequenceLevel::kPlain;

  bool isSparse() const {
    return kind == SlotKind::kSparseBinary || kind == SlotKind::kSparseFloat;
  }
};

// One slot of a batch. A row is a sample, or a step of a sequence. Unused members are empty.
struct BatchSlot {
  int32_t rows = 0;
  std::vector<float> values;         // dense: rows * dim; sparse float: one for each entry
  std::vector<int32_t> ids;          // index: one for each row; sparse: one for each entry
  std::vector<int32_t> entryStarts;  // sparse: each row's first entry, then the entry count
  std::vector<int32_t> starts;       // sequences: each sample's first row, then `rows`
  std::vector<int32_t> subStarts;    // nested: each sub-sequence's first row, then `rows`
  std::vector<int32_t> firstSubs;    // nested: each sample's first sub-sequence, then their count
};

// Batches are refilled in place, so that a steady-state step allocates nothing.
struct Batch {
  int32_t samples = 0;
  int64_t weight = 0;  // what it counts as in logs and schedules; `samples` by default
  std::vector<BatchSlot> slots;

  // A rank holds only its share of the samples, but `weight` stays that of the whole batch.
  int32_t firstSample = 0;
  int32_t samplesElsewhere = 0;

  int32_t wholeSamples() const { return samples + samplesElsewhere; }
};

// One rank's consecutive part of each batch. It may be empty.
struct Share {
  int rank = 0;
  int ranks = 1;

  // Sets the batch's counts to those of this share of `whole` samples.
  void count(int64_t whole, Batch& batch) const {
    batch.firstSample = static_cast<int32_t>(whole * rank / ranks);
    batch.samples = static_cast<int32_t>(whole * (rank + 1) / ranks - batch.firstSample);
    batch.samplesElsewhere = static_cast<int32_t>(whole - batch.samples);
  }
};

}  // namespace gserver
