#include "trainer/serving/csv_writer.h"

#include <csignal>
#include <cstdio>

namespace trainer {
namespace {

constexpr size_t kBytesBetweenWrites = size_t{1} << 18;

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

void CsvWriter::text(std::string_view cell) {
  const bool isQuoted = cell.empty() || cell.find_first_of(",;\t\"\r\n") != cell.npos;
  if (isQuoted) pending_ += '"';
  if (looksLikeFormula(cell)) pending_ += '\'';
  for (const char c : cell) pending_.append(c == '"' ? 2 : 1, c);
  pending_ += isQuoted ? "\"," : ",";
}

void CsvWriter::endRow() {
  pending_.back() = '\n';
  if (pending_.size() >= kBytesBetweenWrites) flush();
}

void CsvWriter::flush() {
  if (draft_ || stream_) {
    (draft_ ? draft_->file() : *stream_).write(pending_);
  } else if (std::fwrite(pending_.data(), 1, pending_.size(), stdout) != pending_.size() ||
             std::fflush(stdout) != 0) {
    throwErrno("write", "standard output");
  }
  pending_.clear();
}

void CsvWriter::finish() {
  flush();
  if (draft_) draft_->finish();
}

}  // namespace trainer
