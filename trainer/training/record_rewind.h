#pragma once

#include <cstdint>

#include "trainer/file.h"

namespace trainer {

// How far a run's figures had come when a checkpoint was saved.
struct RecordPlace {
  int firstPass = 0;  // figures of passes before it are an earlier run's
  int64_t step = 0;
  int64_t countAtStep = 0;
};

// Cuts what followed that place off the metrics and the event files. It may be killed and repeated.
void rewindRecords(const Path& saveDir, const RecordPlace& place);

}  // namespace trainer
