#pragma once

#include <string>
#include <vector>

#include "gserver/data/batch.h"
#include "gserver/data/column.h"

namespace gserver {

// A slot's value is stored as words:
//   step      an id | dim floats | sparse entries, each an index or an index and a float
//   sequence  its steps, a sparse one preceded by its number of entries
//   nested    its sequences, each preceded by its number of steps
struct StoredSlot {
  std::string name;
  SlotType type;
  int column = 0;
  int64_t offset = 0;   // within the column's run, which slots of fixed width may share
  int64_t idCount = 1;  // in a step of an index slot

  bool hasFixedWidth() const { return type.level == SequenceLevel::kPlain && !type.isSparse(); }

  // The words of a sparse entry, or of any other step.
  int64_t unit() const {
    if (type.kind == SlotKind::kDense) return type.dim;
    if (type.kind == SlotKind::kIndex) return idCount;
    return type.kind == SlotKind::kSparseFloat ? 2 : 1;
  }

  // Walks one sample's run in this slot's column.
  template <class OnSubSequence, class OnStep>
  void forEachStep(Words run, const OnSubSequence& onSubSequence, const OnStep& onStep) const {
    if (type.level == SequenceLevel::kPlain) {
      return onStep(hasFixedWidth() ? run.subspan(offset, unit()) : run);
    }
    size_t next = 0;
    const auto takeStep = [&] {
      const size_t length = type.isSparse() ? run[next++] * unit() : unit();
      onStep(run.subspan(next, length));
      next += length;
    };
    while (next < run.size()) {
      if (type.level == SequenceLevel::kSequence) {
        takeStep();
        continue;
      }
      onSubSequence();
      for (Word steps = run[next++]; steps > 0; --steps) takeStep();
    }
  }
};

struct SampleLayout {
  static constexpr int64_t kVaries = -1;

  std::vector<StoredSlot> slots;
  std::vector<int64_t> columnWidths;  // in words, or kVaries
  bool weighted = false;              // the last column holds each sample's weight
};

}  // namespace gserver
