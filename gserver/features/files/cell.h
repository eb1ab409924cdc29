#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gserver {

static_assert(std::endian::native == std::endian::little);

// A text with no NUL byte, as one word. Up to eight bytes are the word itself, so that most ids are
// copied, hashed and compared as integers. A longer one has a zero low byte, its length in the next
// three, and in the high four its offset in a text that is kept alongside.
using Cell = uint64_t;

inline constexpr size_t kMostCellBytes = (1 << 24) - 1;

inline bool isLong(Cell cell) {  // The low byte is zero and the rest is not, in one comparison:
                                 // empty cells defeat a branch.
  return std::rotr(cell, 8) - 1 < (Cell{1} << 56) - 1;
}
inline Cell longCell(uint64_t offset, uint64_t length) { return offset << 32 | length << 8; }

// Eight bytes from `offset` on must be readable.
inline Cell cellAt(const char* text, size_t offset, size_t length) {
  uint64_t word = 0;
  std::memcpy(&word, text + offset, sizeof(word));
  const unsigned half = 4 * length & 63;  // one shift cannot clear a whole word
  return length > sizeof(word) ? longCell(offset, length) : word & ~(~uint64_t{0} << half << half);
}

// The view may point into `cell`.
inline std::string_view textOf(const Cell& cell, const char* text) {
  if (isLong(cell)) return {text + (cell >> 32), cell >> 8 & kMostCellBytes};
  return {reinterpret_cast<const char*>(&cell), static_cast<size_t>(std::bit_width(cell) + 7) / 8};
}

uint64_t hashOfText(std::string_view text, uint64_t seed = 0);

// Equal texts have equal fingerprints. Short ones have no others; long ones look like long cells.
inline uint64_t fingerprintOf(Cell cell, const char* text) {
  return isLong(cell) ? (hashOfText(textOf(cell, text)) | 1) << 8 : cell;
}

// Its high bits are a fingerprint's place in a hash table.
inline uint64_t scatter(uint64_t fingerprint) {
  return (fingerprint ^ fingerprint >> 29) * 0x9e3779b97f4a7c15;
}

struct Cells {
  std::span<const Cell> cells;
  const char* text = nullptr;

  size_t size() const { return cells.size(); }
  std::string_view operator[](size_t i) const { return textOf(cells[i], text); }
};

// Cells that own their text.
struct CellList {
  std::vector<Cell> cells;
  std::string text;

  Cells view() const { return {cells, text.data()}; }
  size_t size() const { return cells.size(); }
  std::string_view operator[](size_t i) const { return textOf(cells[i], text.data()); }

  void add(std::string_view value) { cells.push_back(store(value, text)); }
  void clear() {
    cells.clear();
    text.clear();
  }
  // Whether every cell lies within the text.
  bool isSound() const;

  // Appends to `text` if the value is long.
  static Cell store(std::string_view value, std::string& text);
};

inline bool isBlank(char c) { return c == ' ' || c == '\t'; }
std::string_view trimmed(std::string_view text);
// These three know the case only of ASCII letters.
std::string lowercased(std::string_view text);
bool equalIgnoringCase(std::string_view a, std::string_view b);
bool hasName(const std::vector<std::string>& names, std::string_view name);
// In quotation marks, short, and with control characters escaped.
std::string shown(std::string_view text);

}  // namespace gserver
