#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trainer/file.h"

namespace trainer {

// Writes CSV to standard output, or to a file that appears only once it is whole.
class CsvWriter {
 public:
  explicit CsvWriter(const Path& destination);

  // Text that a spreadsheet would take for a formula gets an apostrophe before it.
  void text(std::string_view cell);
  // A float takes the shortest form that reads back as the same value.
  void number(float value) { appendNumber(value); }
  void number(int64_t value) { appendNumber(value); }
  void endRow();
  void finish();

 private:
  template <class Number>
  void appendNumber(Number value) {
    std::array<char, 24> digits;
    pending_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr) += ',';
  }
  void flush();

  std::optional<DraftFile> draft_;
  std::optional<File> stream_;  // a pipe or a device
  std::string pending_;         // each cell is followed by a comma until its row ends
};

}  // namespace trainer
