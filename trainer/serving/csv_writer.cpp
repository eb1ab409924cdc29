#include "trainer/serving/csv_writer.h"

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "math/error.h"

namespace trainer {
namespace {

// The readers of data files drop the apostrophe again.
bool looksLikeFormula(std::string_view cell) {
  if (cell.empty()) return false;
  const bool isSignedNumber =
      (cell[0] == '-' || cell[0] == '+') && cell.find_first_not_of("0123456789.", 1) == cell.npos;
  return !isSignedNumber && std::string_view("=+-@\t\r").find(cell[0]) != cell.npos;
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
  const auto needsQuotes = [](char c) {
    return c == ',' || c == ';' || c == '\t' || c == '"' || c == '\r' || c == '\n';
  };
  const bool isQuoted = cell.empty() || std::ranges::any_of(cell, needsQuotes);
  if (isQuoted) bytes_ += '"';
  if (looksLikeFormula(cell)) bytes_ += '\'';
  for (const char c : cell) {
    if (c == '"') bytes_ += c;
    bytes_ += c;
  }
  if (isQuoted) bytes_ += '"';
  bytes_ += ',';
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

void CsvWriter::write(const std::string& bytes) {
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
