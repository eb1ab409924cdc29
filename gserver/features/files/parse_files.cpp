#include <algorithm>
#include <atomic>
#include <deque>

#include "gserver/features/files/chunk_parser.h"
#include "gserver/features/files/parsed_files.h"
#include "gserver/features/files/text_source.h"
#include "math/thread_pool.h"

namespace gserver {
namespace {

// Chunks are cut by the text alone, so blocks do not depend on the number of threads.
constexpr size_t kChunkBytes = 2 << 20;
constexpr size_t kFirstReadBytes = 64 << 10;

// One file. Threads take turns to cut a chunk from it, and parse their chunks side by side.
class FileJob {
 public:
  FileJob(ParsedFile& file, const FileRules& rules, const ReadOptions& options, BlockStore& store)
      : file_(file), rules_(rules), options_(options), store_(store) {}

  // Returns false if no chunk is left.
  bool parseNext(ChunkParser& parser, std::vector<char>& buffer) {
    Chunk* chunk = nullptr;
    try {
      std::unique_lock lock(mutex_);
      if (hasEnded_) return false;
      chunk = &chunks_.emplace_back();
      hasEnded_ = true;  // if cutting throws
      const std::span<char> text = cut(buffer);
      hasEnded_ = !source_;
      lock.unlock();
      if (!text.empty()) parse(text, parser, *chunk);
    } catch (LineFault& fault) {
      chunk->fault = std::move(fault);
      hasFault_ = true;
    }
    return true;
  }

  bool hasFault() const { return hasFault_; }

  // Throws the first fault. All chunks before a faulty one were parsed, so its line is known.
  void collect(int64_t number, std::vector<BlockPlace>& blocks) {
    int64_t line = dialect_.headLines + 1;
    for (Chunk& chunk : chunks_) {
      if (chunk.fault) {
        throw math::Error("{}, line {}: {}", file_.path, line + chunk.fault->line,
                          chunk.fault->message);
      }
      for (BlockPlace& block : chunk.blocks) {
        block.file = number;
        block.firstLine = line;
        block.firstRow = blocks.empty() ? 0 : blocks.back().firstRow + blocks.back().rows;
        blocks.push_back(std::move(block));
      }
      line += chunk.lines;
    }
    file_.separator = dialect_.separator;
    file_.decimalMark = dialect_.decimalMark;
    file_.columns = dialect_.columns;
  }

 private:
  struct Chunk {
    std::vector<BlockPlace> blocks;
    int64_t lines = 0;
    std::optional<LineFault> fault;
  };

  void parse(std::span<char> text, ChunkParser& parser, Chunk& chunk) {
    const std::string_view view(text.data(), text.size());
    if (const size_t nul = view.find('\0'); nul != std::string_view::npos) {
      throw LineFault{std::ranges::count(view.substr(0, nul), '\n'),
                      "it has a NUL byte, so this is not text, or is UTF-16; save it as UTF-8"};
    }
    chunk.lines = parser.parse(text, rules_, dialect_, [&](const ChunkParser::Parsed& parsed) {
      chunk.blocks.push_back({.rows = static_cast<int64_t>(parsed.rows),
                              .textBytes = static_cast<int64_t>(parsed.textBytes),
                              .stored = store_.put(parsed.bytes)});
    });
  }

  // Reads up to `wanted` more bytes after the buffer's first `size`. The last line gets a line end.
  size_t extend(std::vector<char>& buffer, size_t size, size_t wanted) {
    if (size + wanted > kMostCellBytes) {
      throw LineFault{0, "it is longer than 14 MiB, or a quotation mark in it is never closed"};
    }
    buffer.resize(std::max(buffer.size(), size + wanted + kTextSlack + 1));
    const size_t count = source_->read({buffer.data() + size, wanted});
    size += count;
    if (count == wanted) return size;
    source_.reset();
    if (size > 0 && !isLineEnd(buffer[size - 1])) buffer[size++] = '\n';
    return size;
  }

  // Leaves what follows the header in `rest_`.
  void open(std::vector<char>& buffer) {
    source_ = rules_.type == FileRules::Type::kParquet ? openParquet(file_.path, options_.pythonBin)
                                                       : openText(file_.path);
    size_t size = extend(buffer, 0, kFirstReadBytes);
    refuseWhatIsNotText({buffer.data(), size}, file_.path);
    std::string_view start;
    size_t whole = 0;
    while (whole == 0 && (source_ || start.data() == nullptr)) {
      if (source_) size = extend(buffer, size, kChunkBytes);
      start = {buffer.data(), size};
      if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
      whole = source_ ? lengthOfWholeRecords(start, {}) : start.size();
    }
    dialect_ = findDialect(start.substr(0, whole), rules_);
    rest_ = start.substr(dialect_.headBytes);
  }

  std::span<char> cut(std::vector<char>& buffer) {
    const bool isFirst = chunks_.size() == 1;
    if (isFirst) open(buffer);
    size_t size = rest_.size();
    buffer.resize(std::max(buffer.size(), size + kTextSlack));
    std::ranges::copy(rest_, buffer.begin());
    size_t whole = 0;
    for (bool hasEnough = isFirst; source_ && whole == 0; hasEnough = false) {
      if (!hasEnough) size = extend(buffer, size, kChunkBytes);
      whole = lengthOfWholeRecords({buffer.data(), size}, dialect_);
    }
    if (!source_) whole = size;
    rest_ = std::string(buffer.data() + whole, size - whole);
    rest_.shrink_to_fit();
    return {buffer.data(), whole};
  }

  ParsedFile& file_;
  const FileRules& rules_;
  const ReadOptions& options_;
  BlockStore& store_;

  std::mutex mutex_;
  std::unique_ptr<TextSource> source_;  // null once it has ended
  Dialect dialect_;
  std::string rest_;  // read, but in no chunk yet
  std::deque<Chunk> chunks_;
  bool hasEnded_ = false;
  std::atomic<bool> hasFault_ = false;
};

}  // namespace

std::vector<BlockPlace> parseFiles(std::vector<ParsedFile>& files, const FileRules& rules,
                                   const ReadOptions& options, BlockStore& store) {
  std::deque<FileJob> jobs;
  for (ParsedFile& file : files) jobs.emplace_back(file, rules, options, store);
  std::atomic<size_t> unclaimed = 0;
  std::atomic<bool> stops = false;
  options.pool.run([&](int /*share*/) {
    ChunkParser parser;
    std::vector<char> buffer;
    const auto work = [&](FileJob& job) {
      while (!stops && job.parseNext(parser, buffer)) {
        if (job.hasFault()) stops = true;
      }
    };
    try {
      // A file each while there are enough, since gzip expands on one thread; then all help out.
      for (size_t i = unclaimed++; i < jobs.size(); i = unclaimed++) work(jobs[i]);
      for (FileJob& job : jobs) work(job);
    } catch (...) {
      stops = true;
      throw;
    }
  });
  std::vector<BlockPlace> blocks;
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].collect(static_cast<int64_t>(i), blocks);
  return blocks;
}

}  // namespace gserver
