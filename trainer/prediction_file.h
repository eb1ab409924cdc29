#pragma once

#include <span>
#include <string>

#include "gserver/predictions.h"
#include "trainer/file.h"

namespace trainer {

// FOLDER/rank-00000: a line for each row, in which every output layer's text ends with ';'.
// It is written under a hidden name, and takes its own only in `finish`.
class PredictionFile {
 public:
  explicit PredictionFile(const Path& folder);
  PredictionFile(const PredictionFile&) = delete;
  PredictionFile& operator=(const PredictionFile&) = delete;
  ~PredictionFile();

  void append(std::span<const gserver::OutputRows> layers);
  void finish();

 private:
  template <class Number, class... Format>
  void appendNumber(Number number, Format... format);

  Path destination_;
  File file_;
  std::string pending_;
};

}  // namespace trainer
