#include "trainer/serving/csv_writer.h"

#include <array>
#include <csignal>
#include <cstdio>

#include "math/error.h"

namespace trainer {
namespace {

constexpr std::array<bool, 256> tableOf(std::string_view bytes) {
  std::array<bool, 256> table{};
  for (const uint8_t byte : bytes) table[byte] = true;
  return table;
}

constexpr auto kNeedsQuotes = tableOf(",;\t\"\r\n");
constexpr auto kBeginsFormula = tableOf("=+-@\t\r");

// The readers of data files drop the apostrophe again.
bool looksLikeFormula(std::string_view cell) {
  if (cell.empty() || !kBeginsFormula[static_cast<uint8_t>(cell[0])]) return false;
  const bool isSigned = cell[0] == '-' || cell[0] == '+';
  return !isSigned || cell.find_first_not_of("0123456789.", 1) != cell.npos;
}

}  // namespace

CsvWriter::CsvWriter(const Path& destination) {
  if (destination.empty()) {
    std::signal(SIGPIPE, SIG_DFL);  // `| head` ends the job quietly, as it does any filter
  } else if (exists(destination) && !is_regular_file(destination)) {
    stream_ = File::create(destination);
  } else {
    const Path real = weakly_canonical(absolute(destination));
    makeWritableFolder(real.parent_path(), "--output");
    draft_.emplace(real);
    if (exists(real)) permissions(draft_->file().path(), status(real).permissions());
  }
}

void CsvText::text(std::string_view cell) {
  bool isQuoted = cell.empty();
  for (const uint8_t byte : cell) isQuoted |= kNeedsQuotes[byte];
  char* out = beginCell(2 * cell.size() + 3);
  if (isQuoted) *out++ = '"';
  if (looksLikeFormula(cell)) *out++ = '\'';
  for (const char c : cell) {
    if (c == '"') *out++ = c;
    *out++ = c;
  }
  if (isQuoted) *out++ = '"';
  endCell(out);
}

void CsvWriter::write(const std::vector<std::string>& header, const CsvText& rows) {
  if (columns_ == 0) {
    CsvText names;
    for (const std::string& name : header) names.text(name);
    names.endRow();
    write(names.bytes());
    columns_ = header.size();
  }
  if (header.size() != columns_) {
    throw math::Error("the rows have {} values and then {}, which does not suit CSV", columns_,
                      header.size());
  }
  write(rows.bytes());
}

void CsvWriter::write(std::string_view bytes) {
  if (draft_ || stream_) {
    (draft_ ? draft_->file() : *stream_).write(bytes);
  } else if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
             std::fflush(stdout) != 0) {
    throwErrno("write", "standard output");
  }
}

void CsvWriter::finish() {
  if (draft_) draft_->finish();
}

}  // namespace trainer
