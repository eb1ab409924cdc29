#pragma once

#include <functional>
#include <span>

#include "gserver/features/files/block.h"
#include "gserver/features/files/dialect.h"
#include "gserver/features/files/marks.h"

namespace gserver {

// Turns whole lines into blocks. Each thread has one, which reuses its memory.
class ChunkParser {
 public:
  struct Parsed {
    std::string_view bytes;
    size_t rows;
    size_t textBytes;
  };
  using Sink = std::function<void(const Parsed&)>;

  // `chunk` ends with a line end, has kTextSlack bytes after it, and may be altered. Returns its
  // number of lines, or throws a LineFault.
  int64_t parse(std::span<char> chunk, const FileRules& rules, const Dialect& dialect,
                const Sink& sink);

 private:
  // These two read until the chunk ends or the block is full.
  void readDelimited(Marks::Cursor marks);
  void readEntries(Marks::Cursor marks);

  void readUnusualRecord();
  void readEntry(size_t start, size_t end);
  std::string_view text() const { return {chunk_.data(), chunk_.size()}; }
  Cell& cell(size_t column) { return cells_[column * stride_ + lines_.size()]; }
  bool hasRoom() const { return place_ < chunk_.size() && lines_.size() < capacity_; }

  std::span<char> chunk_;
  const FileRules* rules_ = nullptr;
  const Dialect* dialect_ = nullptr;
  size_t place_ = 0;
  int64_t line_ = 0;

  size_t capacity_ = 0;
  size_t stride_ = 0;
  std::vector<Cell> cells_;  // one column after another
  std::vector<uint32_t> lines_;
  EntryLists<OwnedList> entries_;
  Marks marks_;
  Record record_;
  BlockWriter writer_;
};

}  // namespace gserver
