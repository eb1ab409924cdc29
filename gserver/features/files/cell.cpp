#include "gserver/features/files/cell.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <limits>

#include "math/error.h"

namespace gserver {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

uint64_t hashOfText(std::string_view text, uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

Cell CellList::store(std::string_view value, std::string& text) {
  Cell cell = 0;
  if (value.size() <= sizeof(Cell)) {
    value.copy(reinterpret_cast<char*>(&cell), value.size());
    return isLong(cell) ? 0 : cell;  // only a caller's text can begin with NUL
  }
  if (text.size() > std::numeric_limits<uint32_t>::max() || value.size() > kMostCellBytes) {
    throw math::Error("the distinct values of one column exceed 4 GiB; give it a hash_size");
  }
  cell = longCell(text.size(), value.size());
  text += value;
  return cell;
}

bool CellList::isSound() const {
  return std::ranges::all_of(cells, [&](Cell cell) {
    return !isLong(cell) || (cell >> 32) + (cell >> 8 & kMostCellBytes) <= text.size();
  });
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && isBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && isBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lowercased(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

bool equalIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

bool hasName(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const auto& one) { return equalIgnoringCase(one, name); });
}

std::string shown(std::string_view text) {
  constexpr size_t kMostShown = 60;
  std::string result = "\"";
  for (const unsigned char c : text.substr(0, kMostShown)) {
    result += c == '\t' ? "\\t" : c < ' ' ? fmt::format("\\x{:02x}", c) : std::string(1, char(c));
  }
  return result + (text.size() > kMostShown ? "...\"" : "\"");
}

}  // namespace gserver
