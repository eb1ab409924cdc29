#pragma once

#include <span>

#include "gserver/predictions.h"
#include "trainer/file.h"

namespace trainer {

// --feat_file: appends raw float32, for each row every output in turn. Unless `finish` is reached,
// the file is left as it was.
class FeatureFile {
 public:
  explicit FeatureFile(const Path& path)
      : file_(File::append(path)), sizeBefore_(file_.bytesLeft()) {}
  FeatureFile(const FeatureFile&) = delete;
  FeatureFile& operator=(const FeatureFile&) = delete;
  ~FeatureFile();

  void append(std::span<const gserver::OutputRows> layers);
  void finish();

 private:
  File file_;
  int64_t sizeBefore_;
  bool isFinished_ = false;
};

}  // namespace trainer
