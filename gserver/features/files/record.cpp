#include <cstring>

#include "gserver/features/files/cell.h"
#include "gserver/features/files/dialect.h"
#include "gserver/features/files/marks.h"

namespace gserver {
namespace {

constexpr size_t kNone = std::string_view::npos;

size_t findClosingQuote(std::string_view text, size_t opening, bool& hasDoubled) {
  size_t quote = text.find('"', opening + 1);
  while (quote != kNone && quote + 1 < text.size() && text[quote + 1] == '"') {
    hasDoubled = true;
    quote = text.find('"', quote + 2);
  }
  return quote;
}

int64_t countLineEnds(std::string_view text) {
  int64_t count = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (isLineEnd(text[i]) && afterLineEnd(text, i) == i + 1) ++count;
  }
  return count;
}

bool beginsCell(std::string_view before, std::string_view separator) {
  while (before.ends_with(' ') && !before.ends_with(separator)) before.remove_suffix(1);
  return before.empty() || isLineEnd(before.back()) || before.ends_with(separator) ||
         (separator == " " && isBlank(before.back()));
}

}  // namespace

bool Record::split(std::string_view text, size_t start, const Dialect& dialect) {
  const std::string_view separator = dialect.separator;
  const bool byBlanks = separator == " ";
  const auto endsCell = [&](size_t place) {
    if (isLineEnd(text[place])) return true;
    if (byBlanks) return isBlank(text[place]);
    return text[place] == separator[0] && text.substr(place).starts_with(separator);
  };
  const auto skipSpaces = [&](size_t place) {
    while (text[place] == ' ' && !endsCell(place)) ++place;
    return place;
  };
  cells.clear();
  lines = 1;
  for (size_t place = start;; place += separator.size()) {
    while (byBlanks && isBlank(text[place])) ++place;
    const size_t first = place = skipSpaces(place);
    Piece cell{first, 0, false};
    if (dialect.quoting && text[first] == '"') {
      const size_t closing = findClosingQuote(text, first, cell.hasDoubledQuotes);
      if (closing == kNone) return false;
      cell.length = closing - ++cell.start;
      const int64_t within = countLineEnds(text.substr(cell.start, cell.length));
      lines += within;
      place = skipSpaces(closing + 1);
      if (within > 0 && !endsCell(place)) return false;
    }
    // Quotes around only a part of a cell are its own text.
    if (!endsCell(place)) {
      while (!endsCell(place)) ++place;
      cell = {first, place - first, false};
    }
    if (!byBlanks || place > first) cells.push_back(cell);
    if (isLineEnd(text[place])) {
      end = afterLineEnd(text, place);
      return true;
    }
  }
}

size_t Record::filled() const {
  size_t count = cells.size();
  while (count > 0 && cells[count - 1].length == 0) --count;
  return count;
}

size_t undoubleQuotes(char* text, size_t length) {
  size_t kept = 0;
  for (size_t i = 0; i < length; ++i) {
    text[kept++] = text[i];
    if (text[i] == '"') ++i;
  }
  return kept;
}

size_t lengthOfWholeRecords(std::string_view text, const Dialect& dialect) {
  if (text.ends_with('\r')) text.remove_suffix(1);  // its LF may follow
  size_t length = 0;
  for (size_t place = 0; place < text.size();) {
    size_t quote = dialect.quoting ? text.find('"', place) : kNone;
    for (size_t end = std::min(quote, text.size()); end > place; --end) {
      if (!isLineEnd(text[end - 1])) continue;
      length = end;
      break;
    }
    bool hasDoubled = false;
    if (quote != kNone && beginsCell(text.substr(0, quote), dialect.separator)) {
      quote = findClosingQuote(text, quote, hasDoubled);
    }
    if (quote == kNone) break;
    place = quote + 1;
  }
  return length;
}

}  // namespace gserver
