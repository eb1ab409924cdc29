#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/file.h"

namespace trainer {

// Rows of CSV.
class CsvText {
 public:
  // Text that a spreadsheet would take for a formula gets an apostrophe before it.
  void text(std::string_view cell);
  // A float takes the shortest form that reads back as the same value.
  void number(float value) { appendNumber(value); }
  void number(int64_t value) { appendNumber(value); }
  void endRow() { bytes_[size_ - 1] = '\n'; }
  std::string_view bytes() const { return {bytes_.data(), size_}; }

 private:
  template <class Number>
  void appendNumber(Number value) {
    constexpr size_t kMostDigits = 24;
    char* start = beginCell(kMostDigits);
    endCell(std::to_chars(start, start + kMostDigits, value).ptr);
  }
  char* beginCell(size_t mostBytes) {
    if (size_ + mostBytes >= bytes_.size()) bytes_.resize(2 * (size_ + mostBytes));
    return &bytes_[size_];
  }
  void endCell(char* end) {
    *end = ',';
    size_ = end + 1 - bytes_.data();
  }

  std::string bytes_;  // each cell is followed by a comma until its row ends
  size_t size_ = 0;
};

// Writes CSV to standard output, or to a file that appears only once it is whole.
class CsvWriter {
 public:
  explicit CsvWriter(const Path& destination);

  // The header is written before the first rows. Throws an Error if later ones have another.
  void write(const std::vector<std::string>& header, const CsvText& rows);
  void finish();

 private:
  void write(std::string_view bytes);

  std::optional<DraftFile> draft_;
  std::optional<File> stream_;  // a pipe or a device
  size_t columns_ = 0;          // once the header is written
};

}  // namespace trainer
