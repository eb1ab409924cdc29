#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "gserver/features/files/cell.h"

// Parsed rows. Each column lists its distinct texts once, and a row has a code into that list. So
// numbers are converted, tokens split and vocabularies searched once for each distinct text, and a
// block suits any features that a config may declare.
namespace gserver {

using RowNumber = uint16_t;  // within a block
using Rows16 = std::span<const RowNumber>;
inline constexpr size_t kMostBlockRows = 65535;

// One spelling for a value that programs write in several: pandas turns 7 into 7.0 once a column
// has a gap, and spreadsheets put an apostrophe before text that looks like a formula.
std::string_view usualSpelling(std::string_view text);

struct BlockColumn {
  Cells distinct;                   // in order of appearance, without surrounding blanks
  std::span<const uint16_t> codes;  // one for each row
};

// The entries of LIBSVM and libffm lines.
template <template <class> class List>
struct EntryLists {
  List<uint32_t> starts;  // each row's first entry, then the entry count; or none
  List<Cell> indices;
  List<float> values;
  List<uint16_t> fields;  // of libffm only
};

template <class T>
using ListView = std::span<const T>;
template <class T>
using OwnedList = std::vector<T>;

// A view of the bytes that a BlockWriter made.
struct Block {
  Block() = default;
  explicit Block(std::string_view bytes) { view(bytes); }

  void view(std::string_view bytes);
  size_t rows() const { return lines.size(); }
  Cells indices() const { return {entries.indices, text}; }

  std::span<const uint32_t> lines;  // where each row begins, counted from the chunk's first line
  std::vector<BlockColumn> columns;
  EntryLists<ListView> entries;
  const char* text = nullptr;
};

// Reuses its memory from block to block.
class BlockWriter {
 public:
  void begin(std::span<const uint32_t> lines, size_t columns);
  // A cell for each row. Call it once for each column.
  void addColumn(Cells column);
  // The same for words that stand for texts. Each distinct one is spelt once.
  void addColumn(std::span<const uint64_t> words,
                 const std::function<std::string_view(uint64_t)>& spell);
  // `text` is that of the entries' indices. The result is valid until the next `begin`.
  std::string_view finish(const EntryLists<OwnedList>& entries = {}, const char* text = nullptr);

 private:
  template <bool kHasLongCells>
  size_t findDistinct(Cells column);
  void writeColumn(size_t distinct);

  std::string bytes_;
  std::string text_;
  std::vector<uint16_t> places_;
  std::vector<uint64_t> fingerprints_;
  std::vector<Cell> distinct_;
  std::vector<uint16_t> codes_;
};

}  // namespace gserver
