#include "gserver/features/files/block.h"

#include <algorithm>

#include "gserver/bytes.h"

namespace gserver {

std::string_view usualSpelling(std::string_view text) {
  text = trimmed(text);
  if (text.size() < 2) return text;
  if (text.ends_with(".0")) {
    const size_t first = text[0] == '-' ? 1 : 0;
    const bool isWhole =
        text.size() > first + 2 && text.find_first_not_of("0123456789", first) == text.size() - 2;
    if (isWhole) return text.substr(0, text.size() - 2);
  }
  if (text[0] == '\'') {
    const size_t first = text.find_first_not_of('\'');
    if (first != std::string_view::npos && first == text.find_first_of("-=+@\t\r")) {
      return usualSpelling(text.substr(first));
    }
  }
  constexpr std::string_view kTrue = "true", kFalse = "false";
  if (text.size() > kFalse.size() || (text.back() | ' ') != 'e') return text;
  return equalIgnoringCase(text, kTrue) ? kTrue : equalIgnoringCase(text, kFalse) ? kFalse : text;
}

void Block::view(std::string_view bytes) {
  ByteReader read(bytes);
  lines = read.array<uint32_t>();
  read.each(columns, [&](BlockColumn& column) {
    column.distinct.cells = read.array<Cell>();
    column.codes = read.array<uint16_t>();
  });
  entries = {read.array<uint32_t>(), read.array<Cell>(), read.array<float>(),
             read.array<uint16_t>()};
  text = read.array<char>().data();
  for (BlockColumn& column : columns) column.distinct.text = text;
}

void BlockWriter::begin(std::span<const uint32_t> lines, size_t columns) {
  bytes_.clear();
  text_.clear();
  ByteWriter write(bytes_);
  write.array(lines);
  write(uint64_t{columns});
}

// Fills `codes_`, and `distinct_` from 1 on. Whether a cell is new is too hard to predict, so there
// is no branch on it: an empty place holds 0, whose fingerprint is made to match. Short cells are
// their own fingerprints.
template <bool kHasLongCells>
size_t BlockWriter::findDistinct(Cells column) {
  const int bits = static_cast<int>(std::bit_width(column.size())) + 2;
  places_.assign(size_t{1} << bits, 0);
  fingerprints_.resize(column.size() + 1);
  distinct_.resize(column.size() + 1);
  codes_.resize(column.size());
  uint16_t* places = places_.data();
  Cell* distinct = distinct_.data();
  uint64_t* fingerprints = kHasLongCells ? fingerprints_.data() : distinct;
  uint16_t* code = codes_.data();
  const size_t mask = places_.size() - 1;
  size_t count = 0;
  for (const Cell cell : column.cells) {
    const uint64_t fingerprint = kHasLongCells ? fingerprintOf(cell, column.text) : cell;
    fingerprints[0] = fingerprints[count + 1] = fingerprint;
    if constexpr (kHasLongCells) distinct[count + 1] = cell;
    size_t place = scatter(fingerprint) >> (64 - bits);
    const auto differs = [&](size_t known) {
      return fingerprints[known] != fingerprint ||
             (kHasLongCells && isLong(cell) && known != 0 &&
              textOf(distinct[known], column.text) != textOf(cell, column.text));
    };
    while (differs(places[place])) place = (place + 1) & mask;
    const size_t known = places[place];
    const size_t isNew = known == 0;
    count += isNew;
    const size_t number = known | (count & -isNew);
    places[place] = number;
    *code++ = number - 1;
  }
  return count;
}

void BlockWriter::addColumn(Cells column) {
  const bool hasLongCells = std::ranges::any_of(column.cells, isLong);
  const size_t count = hasLongCells ? findDistinct<true>(column) : findDistinct<false>(column);
  for (Cell& cell : std::span(distinct_).subspan(1, count)) {
    const std::string_view text = textOf(cell, column.text);
    const std::string_view usual = usualSpelling(text);
    if (isLong(cell) || usual.data() != text.data() || usual.size() != text.size()) {
      cell = CellList::store(usual, text_);
    }
  }
  writeColumn(count);
}

void BlockWriter::addColumn(std::span<const uint64_t> words,
                            const std::function<std::string_view(uint64_t)>& spell) {
  const size_t count = findDistinct<false>({words});
  for (Cell& cell : std::span(distinct_).subspan(1, count)) {
    cell = CellList::store(usualSpelling(spell(cell)), text_);
  }
  writeColumn(count);
}

void BlockWriter::writeColumn(size_t distinct) {
  ByteWriter write(bytes_);
  write.array<Cell>(std::span(distinct_).subspan(1, distinct));
  write(codes_);
}

std::string_view BlockWriter::finish(const EntryLists<OwnedList>& entries, const char* text) {
  distinct_ = entries.indices;
  for (Cell& cell : distinct_) {
    if (isLong(cell)) cell = CellList::store(textOf(cell, text), text_);
  }
  ByteWriter write(bytes_);
  write(entries.starts, distinct_, entries.values, entries.fields, text_);
  return bytes_;
}

}  // namespace gserver
