#pragma once

#include <array>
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
  void endRow() { bytes_.back() = '\n'; }

  const std::string& bytes() const { return bytes_; }

 private:
  template <class Number>
  void appendNumber(Number value) {
    std::array<char, 24> digits;
    char* end = std::to_chars(digits.begin(), digits.end() - 1, value).ptr;
    *end++ = ',';
    bytes_.append(digits.data(), end - digits.data());
  }

  std::string bytes_;  // each cell is followed by a comma until its row ends
};

// Writes CSV to standard output, or to a file that appears only once it is whole.
class CsvWriter {
 public:
  explicit CsvWriter(const Path& destination);

  // The header is written before the first rows. Throws an Error if later ones have another.
  void write(const std::vector<std::string>& header, const CsvText& rows);
  void finish();

 private:
  void write(const std::string& bytes);

  std::optional<DraftFile> draft_;
  std::optional<File> stream_;  // a pipe or a device
  size_t columns_ = 0;          // once the header is written
};

}  // namespace trainer
