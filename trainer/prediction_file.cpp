#include "trainer/prediction_file.h"

#include <array>
#include <charconv>

#include "math/error.h"

namespace trainer {
namespace {

constexpr size_t kBytesBetweenWrites = size_t{1} << 18;
constexpr int kSignificantDigits = 6;  // as %g

Path destinationIn(const Path& folder, int rank) {
  makeWritableFolder(folder, "--predict_output_dir");
  return folder / fmt::format("rank-{:05}", rank);
}

}  // namespace

int64_t commonRows(std::span<const gserver::OutputRows> layers, const char* flag) {
  const int64_t rows = layers.empty() ? 0 : layers.front().rows;
  for (const gserver::OutputRows& layer : layers) {
    if (layer.rows != rows) {
      throw math::Error(
          "{} needs outputs with equal numbers of rows, but in one batch they have {} and {}; "
          "predict sequences and whole samples in separate runs",
          flag, rows, layer.rows);
    }
  }
  return rows;
}

PredictionFile::PredictionFile(const Path& folder, int rank)
    : draft_(destinationIn(folder, rank)) {}

template <class Number, class... Format>
void PredictionFile::appendNumber(Number number, Format... format) {
  std::array<char, 16> text;
  pending_.append(text.data(), std::to_chars(text.begin(), text.end(), number, format...).ptr);
}

void PredictionFile::appendRow(const gserver::OutputRows& layer, int64_t row) {
  const bool isSparse = !layer.starts.empty();
  const int64_t first = isSparse ? layer.starts[row] : row * layer.width;
  const int64_t end = isSparse ? layer.starts[row + 1] : first + layer.width;
  for (int64_t at = first; at < end; ++at) {
    if (at > first) pending_ += ' ';
    if (!layer.ids.empty()) appendNumber(layer.ids[at]);
    if (layer.values.empty()) continue;
    if (isSparse) pending_ += ':';
    appendNumber(layer.values[at], std::chars_format::general, kSignificantDigits);
  }
}

void PredictionFile::append(std::span<const gserver::OutputRows> layers) {
  const int64_t rows = commonRows(layers, "--predict_output_dir");
  for (int64_t row = 0; row < rows; ++row) {
    for (const gserver::OutputRows& layer : layers) {
      appendRow(layer, row);
      pending_ += ';';
    }
    pending_ += '\n';
    if (pending_.size() >= kBytesBetweenWrites) {
      draft_.file().write(pending_);
      pending_.clear();
    }
  }
}

void PredictionFile::finish() {
  draft_.file().write(pending_);
  draft_.finish();
}

}  // namespace trainer
