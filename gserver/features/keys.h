#pragma once

#include <string>
#include <vector>

#include "gserver/features/fitted_features.h"
#include "gserver/features/row_selection.h"

// The texts that a feature looks up in its vocabulary. Fitting counts the very same ones.
namespace gserver {

// One key for each distinct text of a column: itself, or the name of its bucket.
class ColumnKeys {
 public:
  explicit ColumnKeys(const FittedColumn& column);

  // The result may point into `room`.
  Cells of(const LoadedBlock& block, CellList& room) const;

 private:
  const FittedColumn* column_;
  CellList bucketNames_;
};

// The values within each distinct text of a column.
struct Tokens {
  CellList keys;
  std::vector<uint32_t> starts;

  void split(Cells cells, const Feature& feature);
};

// The entries of a block's chosen rows, grouped by the column of the feature that they belong to.
// Those of a libffm field that training never had are left out.
class EntryKeys {
 public:
  explicit EntryKeys(const Feature& feature, bool hasFields);

  struct Groups {
    std::vector<std::vector<Cell>> keys;
    std::vector<std::vector<uint32_t>> entries;  // each key's number in the block
    std::vector<int32_t> found;
    std::vector<int32_t> ids;  // by entry
  };
  void group(const SelectedBlock& block, Groups& groups) const;
  // Fills `groups`, with `ids` for the entries in them and -1 for others.
  void findIds(const Vocabulary& vocabulary, const SelectedBlock& block, Groups& groups) const;

  // Or -1.
  int32_t columnOf(const Block& block, size_t entry) const {
    if (block.entries.fields.empty()) return 0;
    const size_t field = block.entries.fields[entry];
    return field < columnOfField_.size() ? columnOfField_[field] : -1;
  }

 private:
  std::vector<int32_t> parts_;  // by column
  std::vector<int32_t> columnOfField_;
};

// A label or weight as a number, or a class that is its own id. Throws an Error if it is not one.
double readLabel(const Feature& feature, const LoadedBlock& block, Cells cells, size_t code);

}  // namespace gserver
