#include "trainer/feature_file.h"

#include <vector>

#include "math/error.h"
#include "trainer/prediction_file.h"

namespace trainer {

FeatureFile::~FeatureFile() {
  std::error_code ignored;  // the failure that led here is the one to report
  if (!isFinished_) resize_file(file_.path(), sizeBefore_, ignored);
}

void FeatureFile::append(std::span<const gserver::OutputRows> layers) {
  const int64_t rows = commonRows(layers, "--feat_file");
  std::vector<float> values;
  for (int64_t row = 0; row < rows; ++row) {
    for (const gserver::OutputRows& layer : layers) {
      if (!layer.starts.empty()) {
        throw math::Error("--feat_file cannot hold sparse outputs; use --predict_output_dir");
      }
      for (int64_t at = row * layer.width; at < (row + 1) * layer.width; ++at) {
        values.push_back(layer.ids.empty() ? layer.values[at] : static_cast<float>(layer.ids[at]));
      }
    }
  }
  file_.write(std::as_bytes(std::span(values)));
}

void FeatureFile::finish() {
  file_.sync();
  isFinished_ = true;
}

}  // namespace trainer
