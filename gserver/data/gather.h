#pragma once

#include <span>

#include "gserver/data/sample_layout.h"

// Copies samples from a column into a batch. Nothing is allocated once the batch's vectors have
// reached their size.
namespace gserver {

// Fills the `chosen` slots, which have fixed widths and share the column.
void gatherFixed(const Column& column, std::span<const SampleNumber> samples,
                 std::span<const StoredSlot> slots, std::span<const int> chosen, Batch& batch);

// Fills a sparse or sequence slot. Throws an Error if its rows or entries would pass int32.
void gatherVarying(const Column& column, std::span<const SampleNumber> samples,
                   const StoredSlot& slot, BatchSlot& out);

}  // namespace gserver
