#include "gserver/features/given_column.h"

#include <algorithm>

#include "math/error.h"

namespace gserver {
namespace {

size_t itemCount(const GivenColumn& column) {
  if (column.indices) return column.indices->size();
  return column.picks ? column.picks->size() : column.valueCount();
}

bool liesWithin(Offsets starts, size_t members) {
  return !starts.empty() && starts.front() >= 0 && std::ranges::is_sorted(starts) &&
         std::cmp_less_equal(starts.back(), members);
}

void check(const GivenColumn& column) {
  const auto require = [&](bool isSound, const char* complaint) {
    if (!isSound) throw math::Error("column {}: {}", shown(column.name), complaint);
  };
  if (const auto* texts = std::get_if<PackedTexts>(&column.values)) {
    require(liesWithin(texts->starts, texts->bytes.size()), "its texts lie outside its bytes");
  }
  const auto values = static_cast<int64_t>(column.valueCount());
  if (column.picks) {
    require(std::ranges::all_of(*column.picks, [&](int64_t pick) { return pick < values; }),
            "it has a code that its dictionary lacks");
  }
  if (column.indices) {
    require(!column.starts.empty() && !column.picks &&
                (values == 0 || values == std::ssize(*column.indices)),
            "sparse rows need starts, and either no values or one for each index");
  }
  size_t members = itemCount(column);
  for (size_t level = column.starts.size(); level-- > 0;) {
    const Offsets starts = column.starts[level];
    require(liesWithin(starts, members) && starts.front() == 0 &&
                std::cmp_equal(starts.back(), members),
            "the starts of its lists must ascend from 0 to the number of their members");
    members = starts.size() - 1;
  }
  require(!column.isRepeated || members == 1, "it is repeated, so it must have one row");
}

}  // namespace

size_t GivenColumn::valueCount() const {
  return std::visit([](const auto& all) { return all.size(); }, values);
}

size_t GivenColumn::rows() const {
  return starts.empty() ? itemCount(*this) : starts[0].size() - 1;
}

size_t checkedRows(std::span<const GivenColumn> columns) {
  const GivenColumn* first = nullptr;
  for (const GivenColumn& column : columns) {
    check(column);
    if (column.isRepeated) continue;
    if (first == nullptr) first = &column;
    if (column.rows() == first->rows()) continue;
    throw math::Error("column {} has {} rows, but column {} has {}", shown(column.name),
                      column.rows(), shown(first->name), first->rows());
  }
  return first != nullptr ? first->rows() : 1;
}

}  // namespace gserver
