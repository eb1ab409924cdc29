#include "gserver/features/keys.h"

#include <algorithm>
#include <cmath>

namespace gserver {

ColumnKeys::ColumnKeys(const FittedColumn& column) : column_(&column) {
  if (!column.isNumeric) return;
  bucketNames_.add(column.boundaries.empty() ? ".." : fmt::format("..{}", column.boundaries[0]));
  for (const double boundary : column.boundaries) bucketNames_.add(fmt::format("{}..", boundary));
  for (const double value : column.ownKeys) bucketNames_.add(fmt::format("{}", value));
}

Cells ColumnKeys::of(const LoadedBlock& block, CellList& room) const {
  const Cells cells = block.column(column_->name).distinct;
  if (!column_->isNumeric) return cells;
  const std::vector<double>& own = column_->ownKeys;
  room.cells.clear();
  room.text = bucketNames_.text;
  for (size_t code = 0; code < cells.size(); ++code) {
    const Number number = column_->read(block, cells, code);
    if (!number.isFinite()) {
      room.add(number.kind == Number::Kind::kText ? cells[code] : "");
      continue;
    }
    const auto found = std::ranges::lower_bound(own, number.value);
    const bool isOwn = found != own.end() && *found == number.value;
    room.cells.push_back(bucketNames_.cells[isOwn ? bucketNames_.size() - (own.end() - found)
                                                  : column_->bucketOf(number.value)]);
  }
  return room.view();
}

void Tokens::split(Cells cells, const Feature& feature) {
  keys.clear();
  starts.assign(1, 0);
  const std::string_view separator = feature.separator;
  for (size_t code = 0; code < cells.size(); ++code) {
    std::string_view rest = cells[code];
    while (!rest.empty() && keys.size() - starts.back() < feature.maxLength) {
      const size_t end = separator.empty() ? rest.find_first_of(" \t\r\n") : rest.find(separator);
      const std::string_view token = trimmed(rest.substr(0, end));
      rest.remove_prefix(end == std::string_view::npos
                             ? rest.size()
                             : end + std::max<size_t>(separator.size(), 1));
      if (token.empty()) continue;
      feature.isLowercased ? keys.add(lowercased(token)) : keys.add(token);
    }
    starts.push_back(static_cast<uint32_t>(keys.size()));
  }
}

EntryKeys::EntryKeys(const Feature& feature, bool hasFields) {
  for (const FittedColumn& column : feature.columns) parts_.push_back(column.part);
  for (size_t column = 0; hasFields && column < parts_.size(); ++column) {
    const double named = readPlainNumber(feature.columns[column].name).value;
    const size_t field = named >= 0 && named <= UINT16_MAX ? static_cast<size_t>(named) : 0;
    columnOfField_.resize(std::max(columnOfField_.size(), field + 1), -1);
    columnOfField_[field] = static_cast<int32_t>(column);
  }
}

void EntryKeys::group(const SelectedBlock& block, Groups& groups) const {
  groups.keys.resize(parts_.size());
  groups.entries.resize(parts_.size());
  for (auto& keys : groups.keys) keys.clear();
  for (auto& entries : groups.entries) entries.clear();
  for (const RowNumber row : block.chosen) {
    for (uint32_t entry = block.entries.starts[row]; entry < block.entries.starts[row + 1];
         ++entry) {
      const int32_t column = columnOf(block, entry);
      if (column < 0) continue;
      groups.keys[column].push_back(block.entries.indices[entry]);
      groups.entries[column].push_back(entry);
    }
  }
}

void EntryKeys::findIds(const Vocabulary& vocabulary, const SelectedBlock& block,
                        Groups& groups) const {
  group(block, groups);
  groups.ids.assign(block.entries.values.size(), -1);
  for (size_t column = 0; column < parts_.size(); ++column) {
    groups.found.resize(groups.keys[column].size());
    vocabulary.findIds(parts_[column], {groups.keys[column], block.text}, groups.found);
    for (size_t i = 0; const uint32_t entry : groups.entries[column])
      groups.ids[entry] = groups.found[i++];
  }
}

double readLabel(const Feature& feature, const LoadedBlock& block, Cells cells, size_t code) {
  const auto refuse = [&](std::string_view complaint) {
    return block.fault(feature.columns[0].name, code, complaint);
  };
  if (feature.type == FeatureType::kBinaryLabel) {
    if (const auto label = readBinary(cells[code], block.file->numbers)) return *label ? 1 : 0;
    throw refuse("is not a binary label: 0 or 1, -1 or +1, false or true, no or yes");
  }
  const Number number = block.file->numbers.read(cells[code]);
  if (!number.isFinite()) throw refuse(number.complaint());
  const double value = number.value;
  if (feature.type == FeatureType::kWeight && value < 0) throw refuse("is a negative weight");
  if (feature.classes > 0 &&
      (value < 0 || value >= feature.classes || value != std::floor(value))) {
    throw refuse(fmt::format("is not a class of {}, a whole number from 0 to {}",
                             shown(feature.name), feature.classes - 1));
  }
  return value;
}

}  // namespace gserver
