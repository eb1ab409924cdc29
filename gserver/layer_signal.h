#pragma once

#include <cstdint>
#include <string>

#include "gserver/data/batch.h"
#include "gserver/engine/schema.h"

namespace gserver {

// Consecutive rows, span by span.
struct Spans {
  Extent count = Extent::kNone;
  Table starts = Table::kNone;
};

// How many rows a signal has, and how they form sequences.
struct Rows {
  Extent extent = Extent::kSamples;
  SequenceLevel level = SequenceLevel::kPlain;
  Spans sequences = {};
  Spans subSequences = {};
  Table firstSubs = Table::kNone;  // each sequence's first sub-sequence
};

// Ids or sparse rows that the host has too, so that it can group them for an update.
struct HostEntries {
  Extent count = Extent::kNone;
  Table ids = Table::kNone;
  Table starts = Table::kNone;   // absent if each row is one id
  Table weights = Table::kNone;  // absent if all are 1
};

// What a layer puts out. It describes the values; a Step says where they are.
struct Signal {
  enum class Kind : uint8_t { kDense, kIds, kSparse };

  std::string name;
  Kind kind = Kind::kDense;
  int64_t width = 0;  // for ids, how many there can be
  Rows rows = {};
  int64_t idsPerRow = 1;
  // If set, only that many columns hold values, and the rest are zeros.
  Extent liveColumns = Extent::kNone;

  // Values that go with ids: one for each row (a decoded path's errors), or for each sub-sequence
  // (a beam's scores).
  const Signal* companion = nullptr;
  // What a reader of values sees.
  const Signal& preferringValues() const {
    return companion != nullptr && companion->rows.extent == rows.extent ? *companion : *this;
  }

  // Only data has these.
  int slot = -1;
  Table denseData = Table::kNone;
  HostEntries entries = {};

  bool needsGradient = false;
  int readers = 0;  // among the layers

  // If set, its value and gradient are columns of the container's, which saves copying them.
  const Signal* container = nullptr;
  int64_t firstColumn = 0;

  // Its layer's `height` and `width`, or 0 if it declares none.
  uint64_t imageHeight = 0;
  uint64_t imageWidth = 0;
};

}  // namespace gserver
