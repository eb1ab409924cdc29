#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "gserver/features/files/cell.h"

namespace gserver {

using Offsets = std::span<const int64_t>;

// Texts that lie one after another, as Arrow keeps them.
struct PackedTexts {
  Offsets starts;  // each one's first byte, then the end
  std::string_view bytes;

  size_t size() const { return starts.size() - 1; }
  std::string_view operator[](size_t i) const {
    return {bytes.data() + starts[i], bytes.data() + starts[i + 1]};
  }
};

// A column in the memory of a program that uses a model. A row is one item, or a list of them.
struct GivenColumn {
  using Values =
      std::variant<std::span<const int64_t>, std::span<const uint64_t>, std::span<const float>,
                   std::span<const double>, std::span<const std::string>, Cells, PackedTexts>;

  std::string name;
  Values values;
  // If set, item i is values[picks[i]], or missing where that is negative. NaN is missing too.
  std::optional<Offsets> picks = {};
  // For each level of lists, outermost first: each list's first member, then the member count.
  std::vector<Offsets> starts = {};
  // If set, the innermost lists are sparse rows, and these are their items' places in them. With no
  // values, all are 1.
  std::optional<Offsets> indices = {};
  bool isRepeated = false;  // its one row stands for all

  size_t valueCount() const;
  size_t rows() const;
  // Where the request's row is in this column.
  size_t placeOf(size_t row) const { return isRepeated ? 0 : row; }
};

// The rows of a request. Throws an Error unless each column is sound and all have as many.
size_t checkedRows(std::span<const GivenColumn> columns);

}  // namespace gserver
