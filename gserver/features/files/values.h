#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a cell's text means.
namespace gserver {

struct Number {
  enum class Kind { kFinite, kMissing, kNotFinite, kAmbiguous, kText };
  Kind kind = Kind::kText;
  double value = 0;

  bool isFinite() const { return kind == Kind::kFinite; }
  // Completes a sentence whose subject is the cell.
  const char* complaint() const;
};

// As C writes it, or with a plus sign.
Number readPlainNumber(std::string_view text);

// How one file writes numbers.
struct NumberStyle {
  char decimalMark = 0;  // '.', ',' or unknown
  bool favoursComma = false;
  std::vector<std::string> missing;

  Number read(std::string_view text) const;
};

// 0/1, -1/+1, false/true or no/yes.
std::optional<bool> readBinary(std::string_view text, const NumberStyle& style);

// A number, or the seconds of a date such as 2024-01-31 or 2024-01-31T12:00:00+01:00.
std::optional<double> readTime(std::string_view text, const NumberStyle& style);

}  // namespace gserver
