#include "trainer/prediction_file.h"

#include <unistd.h>

#include <array>
#include <charconv>

#include "math/error.h"

namespace trainer {
namespace {

constexpr const char* kFileName = "rank-00000";
constexpr size_t kBytesBetweenWrites = size_t{1} << 18;
constexpr int kSignificantDigits = 6;  // as %g

File createHidden(const Path& folder) {
  makeWritableFolder(folder, "--predict_output_dir");
  return File::create(folder / fmt::format(".unfinished-{}-{}", kFileName, getpid()));
}

}  // namespace

PredictionFile::PredictionFile(const Path& folder)
    : destination_(folder / kFileName), file_(createHidden(folder)) {}

PredictionFile::~PredictionFile() { unlink(file_.path().c_str()); }

template <class Number, class... Format>
void PredictionFile::appendNumber(Number number, Format... format) {
  std::array<char, 16> text;
  pending_.append(text.data(), std::to_chars(text.begin(), text.end(), number, format...).ptr);
}

void PredictionFile::append(std::span<const gserver::OutputRows> layers) {
  const int64_t rows = layers.empty() ? 0 : layers.front().rows;
  for (const gserver::OutputRows& layer : layers) {
    if (layer.rows != rows) {
      throw math::Error(
          "--predict_output_dir needs outputs with equal numbers of rows, but in one batch they "
          "have {} and {}; predict sequences and whole samples in separate runs",
          rows, layer.rows);
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (const gserver::OutputRows& layer : layers) {
      if (!layer.ids.empty()) {
        appendNumber(layer.ids[row]);
      } else {
        for (int64_t column = 0; column < layer.width; ++column) {
          if (column > 0) pending_ += ' ';
          appendNumber(layer.values[row * layer.width + column], std::chars_format::general,
                       kSignificantDigits);
        }
      }
      pending_ += ';';
    }
    pending_ += '\n';
    if (pending_.size() >= kBytesBetweenWrites) {
      file_.write(pending_);
      pending_.clear();
    }
  }
}

void PredictionFile::finish() {
  file_.write(pending_);
  file_.sync();
  rename(file_.path(), destination_);
}

}  // namespace trainer
