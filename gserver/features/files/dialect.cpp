#include "gserver/features/files/dialect.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "gserver/features/files/cell.h"

namespace gserver {
namespace {

using Type = FileRules::Type;

constexpr size_t kRecordsExamined = 40;
constexpr size_t kMostColumns = 1 << 16;
constexpr int kCriteoNumbers = 13;
constexpr int kCriteoCategories = 26;
constexpr size_t kCriteoFeatures = kCriteoNumbers + kCriteoCategories;
// Of two that fit equally well, the earlier is less likely to be part of a cell.
constexpr std::array kSeparators{"\t", "::", ",", ";", "|", " "};

struct Line {
  std::vector<std::string> cells;
  size_t filled;
  size_t end;
  int64_t linesToEnd;
};

std::vector<Line> firstLines(std::string_view text, const Dialect& dialect) {
  std::vector<Line> lines;
  Record record;
  int64_t count = 0;
  for (size_t place = 0; place < text.size() && lines.size() < kRecordsExamined;
       place = record.end) {
    if (!record.split(text, place, dialect)) break;
    count += record.lines;
    if (record.filled() == 0) continue;
    if (record.cells.size() > kMostColumns) break;
    Line& line = lines.emplace_back(Line{{}, record.filled(), record.end, count});
    for (const auto& [start, length, hasDoubledQuotes] : record.cells) {
      std::string cell(text.substr(start, length));
      if (hasDoubledQuotes) cell.resize(undoubleQuotes(cell.data(), length));
      line.cells.emplace_back(trimmed(cell));
    }
  }
  return lines;
}

bool isHeader(const Line& line, const FileRules& rules) {
  if (rules.type == Type::kCriteo) {
    return line.filled >= kCriteoFeatures &&
           rules.numbers.read(line.cells[0]).kind == Number::Kind::kText &&
           rules.numbers.read(line.cells[1]).kind == Number::Kind::kText;
  }
  if (rules.columns.empty()) return !rules.landmark.empty() && hasName(line.cells, rules.landmark);
  // A header may name only some of the columns, or others besides.
  const auto known = std::ranges::count_if(
      line.cells, [&](const std::string& cell) { return hasName(rules.columns, cell); });
  return 2 * static_cast<size_t>(known) > line.filled;
}

bool lacksOptionalColumn(size_t width, const FileRules& rules) {
  return width + 1 == rules.columns.size() && hasName(rules.columns, rules.optionalColumn);
}

// Greater is better: whether it gives what the config expects, and how many lines agree in width.
std::tuple<bool, size_t> suitability(const std::vector<Line>& lines, const FileRules& rules) {
  std::map<size_t, size_t> linesOfWidth;
  for (const Line& line : lines) ++linesOfWidth[line.cells.size()];
  const auto header =
      std::ranges::find_if(lines, [&](auto& line) { return isHeader(line, rules); });
  if (header != lines.end()) return {true, linesOfWidth[header->cells.size()]};
  std::tuple<bool, size_t> best{false, 0};
  for (const auto& [width, count] : linesOfWidth) {
    const bool isExpected = rules.type == Type::kCriteo ? width >= kCriteoFeatures
                                                        : width == rules.columns.size() ||
                                                              lacksOptionalColumn(width, rules);
    if (isExpected || width > 1)
      best = std::max(best, {isExpected && 2 * count > lines.size(), count});
  }
  return best;
}

std::string chooseSeparator(std::string_view text, Dialect dialect, const FileRules& rules) {
  std::string chosen = ",";
  std::tuple<bool, size_t> best{false, 0};
  for (const char* separator : kSeparators) {
    dialect.separator = separator;
    const auto found = suitability(firstLines(text, dialect), rules);
    // Blanks are so common in cells that they separate only where nothing else does.
    if (dialect.separator == " " && (std::get<0>(best) || !std::get<0>(found))) continue;
    if (found > best) std::tie(best, chosen) = std::tuple(found, separator);
  }
  return chosen;
}

// Where a spreadsheet writes 1,5 it means a thousand by 1.000.
char evidentDecimalMark(const std::vector<Line>& lines) {
  const NumberStyle withPoint{'.', false, {}};
  const NumberStyle withComma{',', false, {}};
  bool hasComma = false;
  for (const Line& line : lines) {
    for (const std::string& cell : line.cells) {
      const bool fitsPoint = withPoint.read(cell).isFinite();
      if (fitsPoint == withComma.read(cell).isFinite()) continue;
      if (fitsPoint) return '.';
      hasComma = true;
    }
  }
  return hasComma ? ',' : 0;
}

std::vector<std::string> criteoColumns(const Line& first, bool isHeader) {
  const size_t width = first.cells.size();
  if (width < kCriteoFeatures || width > kCriteoFeatures + 2) {
    throw LineFault{first.linesToEnd - 1,
                    fmt::format("it has {} cells, but Criteo's format has 40: a label, 13 numbers "
                                "and 26 categories",
                                width)};
  }
  std::vector<std::string> names;
  if (width == kCriteoFeatures + 2 || (isHeader && equalIgnoringCase(first.cells[0], "id"))) {
    names.emplace_back("id");
  }
  if (width > kCriteoFeatures + names.size()) names.emplace_back("label");
  for (int i = 1; i <= kCriteoNumbers; ++i) names.push_back(fmt::format("I{}", i));
  for (int i = 1; i <= kCriteoCategories; ++i) names.push_back(fmt::format("C{}", i));
  return names;
}

}  // namespace

Dialect findDialect(std::string_view start, const FileRules& rules) {
  if (rules.hasEntries()) return {.separator = " ", .quoting = false, .columns = {"label", "qid"}};
  Dialect dialect{.separator = rules.separator, .quoting = rules.quoting, .columns = rules.columns};
  if (dialect.separator.empty()) dialect.separator = chooseSeparator(start, dialect, rules);
  const std::vector<Line> lines = firstLines(start, dialect);
  if (lines.empty()) {
    if (start.find_first_not_of(" \t\r\n" + dialect.separator) == std::string_view::npos) {
      dialect.headBytes = start.size();
    } else if (dialect.columns.empty()) {
      throw LineFault{0,
                      fmt::format("a quotation mark is never closed, or there are over {} columns",
                                  kMostColumns)};
    }
    return dialect;
  }

  auto header =
      std::ranges::find_if(lines, [&](const Line& line) { return isHeader(line, rules); });
  const bool needsHeader = rules.type != Type::kCriteo && rules.columns.empty();
  if (header == lines.end() && needsHeader) header = lines.begin();
  const bool hasHeader = header != lines.end();
  if (rules.type == Type::kCriteo) {
    dialect.columns = criteoColumns(hasHeader ? *header : lines.front(), hasHeader);
  } else if (hasHeader) {
    dialect.columns = header->cells;
    dialect.columns.resize(header->filled);
  } else if (lacksOptionalColumn(lines.front().cells.size(), rules)) {
    std::erase_if(dialect.columns,
                  [&](const auto& name) { return equalIgnoringCase(name, rules.optionalColumn); });
  }
  if (dialect.separator == ";") dialect.decimalMark = evidentDecimalMark(lines);
  if (hasHeader) {
    dialect.headBytes = header->end;
    dialect.headLines = header->linesToEnd;
  }
  return dialect;
}

}  // namespace gserver
