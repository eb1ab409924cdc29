#pragma once

#include <span>
#include <string>

#include "gserver/predictions.h"
#include "trainer/file.h"

namespace trainer {

// The layers' number of rows. If they differ, the Error names `flag`.
int64_t commonRows(std::span<const gserver::OutputRows> layers, const char* flag);

// FOLDER/rank-00000: a line for each row, in which every output layer's text ends with ';'.
// It is written under a hidden name, and takes its own only in `finish`.
class PredictionFile {
 public:
  PredictionFile(const Path& folder, int rank);

  void append(std::span<const gserver::OutputRows> layers);
  void finish();

 private:
  void appendRow(const gserver::OutputRows& layer, int64_t row);
  template <class Number, class... Format>
  void appendNumber(Number number, Format... format);

  DraftFile draft_;
  std::string pending_;
};

}  // namespace trainer
