#include "gserver/features/files/chunk_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace gserver {
namespace {

enum EntryColumn { kLabel, kQuery };

constexpr size_t kMostBlockCells = 512 << 10;

bool isDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace

int64_t ChunkParser::parse(std::span<char> chunk, const FileRules& rules, const Dialect& dialect,
                           const Sink& sink) {
  chunk_ = chunk;
  rules_ = &rules;
  dialect_ = &dialect;
  place_ = line_ = 0;
  const size_t columns = dialect.columns.size();
  if (columns == 0) throw LineFault{0, "there is no header among the first lines"};
  capacity_ = std::min({kMostBlockRows, chunk.size() / columns + 1, kMostBlockCells / columns + 1});
  stride_ =
      ((capacity_ / 8 + 1) | 1) * 8;  // an odd number of cache lines, so that columns do not clash
  if (cells_.size() < columns * stride_) cells_.resize(columns * stride_);

  const char separator = dialect.separator[0];
  Marks::Cursor marks = marks_.find(text(), {separator, rules.hasEntries() ? '\t'
                                                        : dialect.quoting  ? '"'
                                                                           : separator});
  while (place_ < chunk.size()) {
    const size_t start = place_;
    lines_.clear();
    entries_.starts.clear();
    entries_.indices.clear();
    entries_.values.clear();
    entries_.fields.clear();
    marks.seek(place_);
    rules.hasEntries() ? readEntries(marks) : readDelimited(marks);
    if (lines_.empty()) continue;
    writer_.begin(lines_, columns);
    for (size_t column = 0; column < columns; ++column) {
      writer_.addColumn({{&cells_[column * stride_], lines_.size()}, chunk.data()});
    }
    sink({writer_.finish(entries_, chunk.data()), lines_.size(), place_ - start});
  }
  return line_;
}

void ChunkParser::readDelimited(Marks::Cursor marks) {
  const char* text = chunk_.data();
  const std::string_view separator = dialect_->separator;
  const char initial = separator[0];
  const size_t separators = dialect_->columns.size() - 1;
  const size_t stride = stride_;

  // Takes a line with just the right number of cells and no quotes. Returns where it ends, or 0.
  const auto readUsualLine = [&](size_t start, Cell* out) -> size_t {
    const size_t first = start;
    for (size_t left = separators; left > 0; --left, out += stride) {
      const size_t end = marks.next();
      if (text[end] != initial) return 0;
      *out = cellAt(text, start, end - start);
      start = end + 1;
      if (separator.size() == 1) [[likely]] {
        continue;
      }
      if (!this->text().substr(end).starts_with(separator)) return 0;
      marks.seek(start = end + separator.size());
    }
    const size_t end = marks.next();
    *out = cellAt(text, start, end - start);
    const bool mayBeEmpty = text[first] == ' ' || end - first == separators * separator.size();
    return isLineEnd(text[end]) && !mayBeEmpty ? end : 0;
  };

  while (hasRoom()) {
    if (const size_t end = separator == " " ? 0 : readUsualLine(place_, &cell(0))) {
      lines_.push_back(static_cast<uint32_t>(line_++));
      place_ = afterLineEnd(this->text(), end);
    } else {
      readUnusualRecord();
    }
    marks.seek(place_);
  }
}

void ChunkParser::readUnusualRecord() {
  if (!record_.split(text(), place_, *dialect_)) {
    throw LineFault{line_,
                    "a quotation mark opens a cell and is not closed at its end; if the file does "
                    "not quote its cells, set quoting=False"};
  }
  const size_t columns = dialect_->columns.size();
  const size_t found = record_.cells.size();
  const size_t filled = record_.filled();
  const bool isBlankLine = isLineEnd(trimmed(text().substr(place_))[0]);
  if (filled > 0 || (rules_->keepsEmptyRows && found >= columns && !isBlankLine)) {
    if (found < columns || filled > columns) {
      throw LineFault{
          line_, fmt::format("it has {} cells separated by {}, but there are {} columns", found,
                             shown(dialect_->separator), columns)};
    }
    for (size_t column = 0; column < columns; ++column) {
      auto [start, length, hasDoubledQuotes] = record_.cells[column];
      if (hasDoubledQuotes) length = undoubleQuotes(&chunk_[start], length);
      cell(column) = cellAt(chunk_.data(), start, length);
    }
    lines_.push_back(static_cast<uint32_t>(line_));
  }
  line_ += record_.lines;
  place_ = record_.end;
}

void ChunkParser::readEntries(Marks::Cursor marks) {
  const char* text = chunk_.data();
  entries_.starts.push_back(0);
  while (hasRoom()) {
    cell(kLabel) = cell(kQuery) = 0;
    size_t words = 0;
    bool isComment = false;
    size_t end = 0;
    for (size_t start = place_;; start = end + 1) {
      end = marks.next();
      const std::string_view word(text + start, end - start);
      isComment |= word.starts_with('#');
      if (!word.empty() && !isComment) {
        const size_t comment = std::ranges::find(word, '#') - word.begin();
        isComment = comment < word.size();
        if (words++ == 0 && word.substr(0, comment).find(':') == std::string_view::npos) {
          cell(kLabel) = cellAt(text, start, comment);
        } else {
          readEntry(start, start + comment);
        }
      }
      if (isLineEnd(text[end])) break;
    }
    if (words > 0) {
      lines_.push_back(static_cast<uint32_t>(line_));
      entries_.starts.push_back(static_cast<uint32_t>(entries_.values.size()));
    }
    ++line_;
    marks.seek(place_ = afterLineEnd(this->text(), end));
  }
}

void ChunkParser::readEntry(size_t start, size_t end) {
  const std::string_view whole(&chunk_[start], end - start);
  const bool hasFields = rules_->type == FileRules::Type::kLibffm;
  if (whole.starts_with("qid:")) {
    cell(kQuery) = cellAt(chunk_.data(), start + 4, whole.size() - 4);
    return;
  }
  const auto refuse = [&] {
    const auto colons = std::ranges::count(whole, ':');
    const char* advice = hasFields ? (colons == 1 ? "; is the format libsvm?" : "")
                                   : (colons == 2 ? "; is the format libffm?" : "");
    return LineFault{line_, fmt::format("{} is not {}index:value, with whole numbers from 0{}",
                                        shown(whole), hasFields ? "field:" : "", advice)};
  };
  std::string_view rest = whole;
  const auto takeWhole = [&] {
    const size_t colon = std::ranges::find(rest, ':') - rest.begin();
    std::string_view digits = rest.substr(0, colon);
    if (colon == rest.size() || !isDigits(digits)) throw refuse();
    rest.remove_prefix(colon + 1);
    while (digits.size() > 1 && digits[0] == '0') digits.remove_prefix(1);
    return digits;
  };
  if (hasFields) {
    constexpr int kFields = std::numeric_limits<uint16_t>::max() + 1;
    int field = 0;
    for (const char digit : takeWhole()) field = std::min(10 * field + (digit - '0'), kFields);
    if (field == kFields) {
      throw LineFault{line_, fmt::format("the field of {} is not below {}", shown(whole), kFields)};
    }
    entries_.fields.push_back(static_cast<uint16_t>(field));
  }
  const std::string_view index = takeWhole();
  const Number value = readPlainNumber(rest);
  if (value.kind == Number::Kind::kText) throw refuse();
  if (!value.isFinite()) {
    throw LineFault{line_, fmt::format("the value of {} is not a finite number", shown(whole))};
  }
  entries_.indices.push_back(cellAt(chunk_.data(), index.data() - chunk_.data(), index.size()));
  entries_.values.push_back(static_cast<float>(value.value));
}

}  // namespace gserver
